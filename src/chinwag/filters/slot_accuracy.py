"""Whether each turn that carries a meaning says it, all of it and no more."""

from dataclasses import asdict

from chinwag.files import StrPath
from chinwag.filters.sample import Finding, Sample
from chinwag.meaning import MeaningError, parse
from chinwag.reading.reader import Reader


class SlotAccuracy:
    """A doubtful finding rejects nothing."""

    def __init__(self, domain: StrPath) -> None:
        self._reader = Reader.load(domain)

    def __call__(self, sample: Sample) -> Finding | None:
        for index, turn in enumerate(sample.turns):
            if turn.meaning is None:
                continue
            try:
                findings = self._reader.findings(turn.text, parse(str(turn.meaning)))
            except MeaningError as error:
                return sample.finding(str(error), index)
            if sure := [finding for finding in findings if not finding.doubt]:
                return sample.finding("; ".join(map(str, sure)), index, findings=list(map(asdict, sure)))
        return None
