"""Measuring a corpus."""

from collections.abc import Mapping

from chinwag.files import StrPath
from chinwag.formats.shards import read_shards
from chinwag.metrics.profile import Profile
from chinwag.metrics.summary import Measurer, Stats
from chinwag.models.shelf import Shelf


def stats(
    file: StrPath,
    *,
    reference: StrPath | None = None,
    from_format: str | None = None,
    models: Mapping[str, str] | None = None,
    multilingual: bool = False,
    quick: bool = False,
    device: str = "auto",
) -> Stats:
    """Measure coherence, diversity, generality and informativeness. `quick` leaves out what needs a model."""
    measurer = Measurer(None if quick else Shelf(models, device), multilingual)
    profile = Profile.of(read_shards(file, from_format))
    return measurer.compare(profile, Profile.of(read_shards(reference)) if reference else None)
