"""Making a domain from a corpus alone."""

from dataclasses import dataclass
from pathlib import Path

from chinwag.errors import InputError, require_extra
from chinwag.files import StrPath
from chinwag.formats.labelled import read_rows
from chinwag.formats.output import whole_folder
from chinwag.reading.domain import DOMAIN_FILE, Slot, save_domain
from chinwag.reading.reader import Reader
from chinwag.reading.survey import survey
from chinwag.slots.checking import Table, read_all, summarise

MIN_TEXTS = 20
MAX_SLOTS = 500
_FEW_TEXTS = 500
_DISTRUSTED_SER = 25


@dataclass
class LearnedSlot:
    kind: str
    values: int
    uses: int
    ser: float
    """Of the corpus that it was learned from: its wrong labels, and the reader's own mistakes."""


@dataclass
class Learned:
    texts: int
    ser: float
    slots: dict[str, LearnedSlot]
    notes: list[str]

    def table(self) -> Table:
        return [["", "said as", "values", "uses", "SER %"]] + [
            [name, slot.kind, f"{slot.values:,}", f"{slot.uses:,}", f"{slot.ser:.2f}"]
            for name, slot in self.slots.items()
        ]


def learn(file: StrPath, output: StrPath) -> Learned:
    """Learn how a corpus says its values, and write the domain to the new folder `output`."""
    require_extra("learn", "Learning a domain")
    if Path(output, DOMAIN_FILE).exists():
        raise InputError(
            f"{output} already holds a domain, which you may have corrected. Delete it, or name a new folder."
        )
    with whole_folder(output, ()) as folder:
        rows = [row for row in read_rows(file) if row.text]
        if len(rows) < MIN_TEXTS:
            raise InputError(
                f"{file} has {len(rows)} texts. Learning needs at least {MIN_TEXTS}, and works best with thousands."
            )
        if not 0 < (slots := len({slot for row in rows for slot, _ in row.meaning.facts})) <= MAX_SLOTS:
            raise InputError(f"The meanings in {file} have {slots:,} different slots. Learning takes 1 to {MAX_SLOTS}.")
        from chinwag.reading.fitting import fit_cues

        domain = survey(rows)
        domain.about = f"Learned from {Path(file).name}"
        domain.cues = cues = fit_cues(domain, rows)
        # A value with no cues is left out, so that the reader doubts it and never deletes it.
        unread = []
        for name, slot in domain.slots.items():
            cued = cues.values.get(name, {})
            unread += [f"{name}[{value}]" for value in slot.values if value not in cued]
            slot.values = {value: said for value, said in slot.values.items() if value in cued}
        save_domain(domain, folder)
        reader = Reader.load(folder)
        checked = summarise(reader, read_all(reader, rows))
    by_slot = {
        name: LearnedSlot(_kind(slot), len(slot.copied) + len(slot.values), errors.slots, errors.ser)
        for (name, slot), errors in zip(domain.slots.items(), checked.by_slot.values(), strict=True)
    }
    return Learned(len(rows), checked.ser, by_slot, _notes(len(rows), by_slot, unread))


def _kind(slot: Slot) -> str:
    return (
        "a list"
        if slot.separator
        else "itself, one of many"
        if slot.open
        else "itself"
        if slot.copied
        else "other words"
    )


def _notes(texts: int, slots: dict[str, LearnedSlot], unread: list[str]) -> list[str]:
    notes = []
    if texts < _FEW_TEXTS:
        notes.append(f"{texts} texts are few. Look at 'slots check --report' before you clean with this domain.")
    if unread:
        listed = ", ".join(unread[:8]) + f" and {len(unread) - 8} more" * (len(unread) > 8)
        notes.append(f"No cues were found for {listed}. Rows that have them will be doubtful.")
    if poor := [name for name, slot in slots.items() if slot.ser > _DISTRUSTED_SER]:
        notes.append(f"Labels and reader often disagree on {', '.join(poor)}. Check which of them is right.")
    return notes
