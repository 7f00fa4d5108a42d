"""What the user can set about filtering."""

from chinwag.models.settings import Count, ModelSettings


class FilterSettings(ModelSettings, kw_only=True, forbid_unknown_fields=True):
    filters: str | list[str] | None = None
    min_turns: Count | None = None
    max_turns: Count | None = None
    max_speakers: Count | None = None
    language: str | None = None
