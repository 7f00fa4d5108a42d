"""A domain: its slots, their values and how each is said. It is stored as a folder that a person can edit."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.source import Source

DOMAIN_FORMAT = 1
DOMAIN_FILE = "domain.toml"
CUES_FILE = "cues.toml"
BUILT_IN = Path(__file__).parent / "domains"
_GUIDE = Path(__file__).with_name("folder_guide.md")

Weights = dict[str, Annotated[float, Meta(ge=-1000, le=1000)]]
Chance = Annotated[float, Meta(gt=0, lt=1)]


class Value(Struct, forbid_unknown_fields=True, omit_defaults=True):
    says: list[str] = []
    """Patterns that state the value."""
    suggests: list[str] = []
    """Patterns that state it unless the text states another."""
    hints: list[str] = []
    """Patterns that are enough to keep it in a meaning, but not to add it."""
    exact: bool = False
    """Whether it outranks other values of the slot, as an amount does a vague word."""
    also: list[str] = []
    """Other values that the same words satisfy."""
    negated: list[str] = []
    """What its words mean after a negation. With none, they then state nothing."""


class Slot(Struct, forbid_unknown_fields=True, omit_defaults=True):
    copied: list[str] = []
    """Values that texts spell out, as they do names."""
    open: bool = False
    """Whether values that are not listed are to be expected, spelled out."""
    several: bool = False
    """Whether two values can both be true."""
    separator: str = ""
    """What joins the items of a value that is a list."""
    borrows: list[str] = []
    """Slots whose copied values this one can take too."""
    after: list[str] = []
    """Patterns that introduce a copied value, as "next to" does."""
    shapes: list[str] = []
    """Patterns for values that are not listed, such as "# gb"."""
    endings: list[str] = []
    """Ordinary words that can end a value that is not listed."""
    values: dict[str, Value] = {}


class Cues(Struct, forbid_unknown_fields=True):
    """Learned weights, which add up to log odds."""

    add: Chance = 0.5
    """From this chance on, a value is stated."""
    add_unlisted: Chance = 0.7
    """The same, for unknown words as a new value."""
    add_usual: Chance = 0.1
    """The same, for a slot that the act nearly always has."""
    keep: Chance = 0.015
    """From this chance on, a value that the meaning has is kept."""
    doubt: Chance = 0.002
    """From this chance on, a value is not replaced by another without a person's eye."""
    mistakes: Annotated[float, Meta(ge=0, le=1)] = 0.05
    """The share of rows that the cues may misread. Where no more than that disagree, none is corrected unseen."""
    repeating: list[str] = []
    """Acts that give a slot more than once, as a comparison does."""
    usual: dict[str, list[str]] = {}
    """The slots that each act nearly always has."""
    values: dict[str, dict[str, Weights]] = {}
    """For each slot and value, whether a text says it in other words."""
    listed: dict[str, Weights] = {}
    """For each slot, whether a copied value at some place in a text fills it."""
    unlisted: dict[str, Weights] = {}
    """For each slot, whether unknown words at some place in a text are a new value."""


class Domain(Struct, forbid_unknown_fields=True, omit_defaults=True):
    format: int
    slots: dict[str, Slot]
    about: str = ""
    lists: dict[str, list[str]] = {}
    """Patterns that others name as `<list>`."""
    stops: list[str] = []
    """Words that a gap in a pattern does not cross."""
    ignored: list[str] = []
    """Patterns that state nothing, though they hold words that would."""
    ordinary: str = ""
    """Words that are neither typing mistakes nor parts of names."""
    abbreviations: dict[str, Annotated[str, Meta(min_length=1)]] = {}
    """Words that are read as others, in lower case."""
    cues: Cues | None = None


def domain_folder(domain: StrPath) -> Path:
    """A built-in domain's name means that domain, even beside a folder of that name: write ./e2e for the folder."""
    built_in = {folder.name: folder for folder in BUILT_IN.iterdir()}
    folder = built_in.get(domain, Path(domain)) if isinstance(domain, str) else Path(domain)
    if not (folder / DOMAIN_FILE).is_file():
        raise InputError(
            f"'{domain}' is neither a built-in domain ({', '.join(built_in)}) nor a folder with a {DOMAIN_FILE}. "
            "Make one with: chinwag slots learn FILE -o FOLDER"
        )
    return folder


def load_domain(folder: Path) -> Domain:
    path = folder / DOMAIN_FILE
    try:
        fields = tomllib.loads(Source(path).whole_text())
        if fields.get("format") != DOMAIN_FORMAT:
            raise InputError(f"{path} has format {fields.get('format')}. This Chinwag reads format {DOMAIN_FORMAT}.")
        domain = msgspec.convert(fields, Domain)
        if (path := folder / CUES_FILE).exists():
            domain.cues = msgspec.toml.decode(Source(path).whole_text(), type=Cues)
    except (tomllib.TOMLDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    cued = [*domain.cues.listed, *domain.cues.unlisted, *domain.cues.values] if domain.cues else []
    if unknown := {*cued, *(name for slot in domain.slots.values() for name in slot.borrows)} - domain.slots.keys():
        raise InputError(f"{folder} refers to the slot '{min(unknown)}', which {DOMAIN_FILE} does not have.")
    return domain


def save_domain(domain: Domain, folder: Path) -> None:
    import tomli_w

    fields = msgspec.to_builtins(domain)
    for name, content in {CUES_FILE: fields.pop("cues", {}), DOMAIN_FILE: fields}.items():
        (folder / name).write_text(tomli_w.dumps(content, multiline_strings=True), "utf-8")
    (folder / "README.md").write_bytes(_GUIDE.read_bytes())
