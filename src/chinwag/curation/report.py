"""A page to look a corpus over."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from statistics import median

from chinwag.files import StrPath, check_distinct, rejects_file
from chinwag.formats.output import whole_file
from chinwag.formats.reading import read
from chinwag.formats.shards import read_shards, shard_files
from chinwag.metrics.profile import Profile
from chinwag.metrics.summary import Measurer, Stats, as_rows
from chinwag.metrics.topics import TopicMap, topic_map
from chinwag.models.shelf import Shelf
from chinwag.pages.report import Archive, histogram, write_report
from chinwag.runs.tally import Tally
from chinwag.text import tokens

_FEWEST_FOR_A_MAP = 5
# As shares of the map.
_HALF_A_LETTER, _LINE = 0.0085, 0.04


def report(
    file: StrPath,
    output: StrPath | None = None,
    *,
    reference: StrPath | None = None,
    rejects: StrPath | None = None,
    from_format: str | None = None,
    models: Mapping[str, str] | None = None,
    multilingual: bool = False,
    quick: bool = False,
    device: str = "auto",
) -> Stats:
    """Write a self-contained HTML report, and return its figures. Rejects are found beside `file`."""
    rejects_path = rejects_file(file if Path(file).is_file() else None, rejects)
    if rejects is None and rejects_path and not rejects_path.is_file():
        rejects_path = None
    check_distinct([*shard_files(file), *(shard_files(reference) if reference else ()), rejects_path], [output])
    measurer = Measurer(None if quick else Shelf(models, device), multilingual)
    with whole_file(output) as page:
        tally, profile, archive = Tally(), Profile(), Archive()
        rows_of_accepted = []
        conversations = chain(read_shards(file, from_format), read(rejects_path) if rejects_path else ())
        for row, conversation in enumerate(conversations):
            tally.count(conversation)
            archive.add(conversation)
            if not conversation.rejected:
                profile.add(conversation)
                rows_of_accepted.append(row)
        profiles = [profile, *([Profile.of(read_shards(reference))] if reference else [])]
        stats = measurer.compare(profile, profiles[1] if reference else None)
        mapped, topics = measurer.readable(profile), None
        if len(mapped) >= _FEWEST_FOR_A_MAP:
            topics = topic_map(measurer.vectors(mapped), [set(tokens(" ".join(turns))) for turns in mapped.values()])
        write_report(
            page,
            names=[Path(path).name for path in (file, reference) if path],
            tally=tally,
            losses=tally.rejected.most_common(),
            distributions={
                "Turns a conversation": histogram(*(each.turn_counts for each in profiles)),
                "Words a turn": histogram(*(each.turn_lengths for each in profiles)),
            },
            measures=as_rows(stats),
            notes=stats.notes,
            topics=topics,
            topic_rows=[rows_of_accepted[position] for position in mapped],
            topic_labels=_labels(topics) if topics else [],
            archive=archive,
        )
    return stats


def _labels(topics: TopicMap) -> list[tuple[str, float, float]]:
    """Each cluster's name at its middle, kept inside the map and moved down where it would cover another."""
    labels: list[tuple[str, float, float]] = []
    for cluster, name in enumerate(topics.names):
        if points := [point for point, own in zip(topics.points, topics.clusters, strict=True) if own == cluster]:
            margin = len(name) * _HALF_A_LETTER
            x, y = min(max(median(x for x, _ in points), margin), 1 - margin), median(y for _, y in points)
            while any(
                abs(x - u) < margin + len(other) * _HALF_A_LETTER and abs(y - v) < _LINE for other, u, v in labels
            ):
                y += _LINE / 2
            labels.append((name, x, y))
    return labels
