"""From files to records, grouped by the unit that is protected."""

import ctypes
import logging
import os
import shlex
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from chinwag.errors import InputError
from chinwag.files import StrPath, listed
from chinwag.formats.logs import BadRow, DamagedFile, LogFile
from chinwag.formats.utterances import Fields, Utterance
from chinwag.functions import load_function
from chinwag.private.trees import Labelled, tree_of

log = logging.getLogger(__name__)

Unit = Literal["user", "dialogue", "record"]
UNITS: tuple[Unit, ...] = ("user", "dialogue", "record")
Files = StrPath | Sequence[StrPath]
Parser = StrPath | Callable[[str], str | None]
"""A function from a text to its meaning, `module:function` for one, or a folder that `adapt` wrote."""

_PARSED_AT_ONCE = 2000


class Layout(TypedDict, total=False):
    format: str | None
    columns: Mapping[str, str] | None
    speaker: str | None
    encoding: str | None


@dataclass
class Validated:
    records: int = 0
    units: dict[str, int] = field(default_factory=dict)
    bad_rows: list[str] = field(default_factory=list)


class Intake:
    """Opening reads the headers alone."""

    def __init__(
        self, files: Files, unit: Unit | None = None, parser: Parser | None = None, **layout: Unpack[Layout]
    ) -> None:
        if unit not in (None, *UNITS):
            raise InputError(f"--unit must be one of: {', '.join(UNITS)}.")
        paths = listed(files)
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("A file is named twice, which would count its records twice.")
        fields = Fields(layout.get("columns") or {}, layout.get("speaker"))
        self.files = [LogFile(path, fields, layout.get("format"), layout.get("encoding")) for path in paths]
        self._parse = _batch_parser(parser) if parser else None
        unit = unit or ("user" if "user_id" in fields.chosen else None)
        units = {unit or _unit_in(file.roles) for file in self.files}
        if len(units) > 1:
            raise InputError("The files do not have the same ids. Choose what to protect with --unit.")
        self.unit = units.pop()
        """What the caller or the headers chose. None if each record goes by its own ids."""
        for file in self.files:
            if unit in ("user", "dialogue") and file.roles is not None and f"{unit}_id" not in file.roles:
                raise InputError(f"{file.path} has no {unit}_id column. Name it with --column {unit}_id=NAME.")
            if not unit and self.unit != "user" and file.possible_user_id:
                raise InputError(
                    f"{file.path}: does the column '{file.possible_user_id}' tell people apart? If so, add --column "
                    f"user_id={shlex.quote(file.possible_user_id)} to protect them. If not, add --unit {self.unit}."
                )

    @property
    def may_have_meanings(self) -> bool:
        return bool(self._parse) or any(
            it.roles is None or it.roles & {"meaning", "intent", "turn_fields"} for it in self.files
        )

    def rows(self) -> Iterator[tuple[str, tuple[Unit, str], Labelled] | tuple[str, None, BadRow]]:
        for file in self.files:
            rows = iter(file)
            while batch := list(islice(rows, _PARSED_AT_ONCE)):
                texts = [row.text for _, row in batch if isinstance(row, Utterance)]
                parses = iter(self._parse(texts) if self._parse else ())
                for number, (where, row) in enumerate(batch):
                    where = f"{file.path}, {where}"
                    if isinstance(row, BadRow):
                        yield where, None, row
                        continue
                    try:
                        meaning = next(parses, row.meaning)
                        if isinstance(meaning, BadRow):
                            raise InputError(meaning.problem)
                        record = Labelled(row.text, tree_of(row.text, meaning))
                        yield where, _owner(row, self.unit, f"{where} {number}"), record
                    except InputError as error:
                        yield where, None, BadRow(str(error))

    def units(self) -> dict[tuple[Unit, str], list[Labelled]]:
        """A bad row contributes nothing, and nothing says so."""
        units = defaultdict(list)
        with silence():
            for _, owner, row in self.rows():
                if owner and isinstance(row, Labelled):
                    units[owner].append(row)
        return units


def _unit_in(roles: set[str] | None) -> Unit | None:
    return None if roles is None else next(unit for unit in UNITS if f"{unit}_id" in roles or unit == "record")


def _owner(row: Utterance, unit: Unit | None, place: str) -> tuple[Unit, str]:
    ids: dict[Unit, str | None] = {"user": row.user_id, "dialogue": row.dialogue_id, "record": place}
    for kind in [unit] if unit else UNITS:
        if identifier := ids[kind]:
            return kind, identifier
    raise InputError(f"there is no {unit}_id")


def _batch_parser(parser: Parser) -> Callable[[list[str]], Sequence[str | BadRow | None]]:
    if not callable(parser) and Path(parser).is_dir():
        from chinwag.private.parser import SemanticParser

        return SemanticParser.load(parser).meanings
    if not callable(parser) and ":" not in str(parser):
        raise InputError(f"--parser takes module:function or a folder that `private adapt` wrote, not {parser}.")
    function = parser if callable(parser) else load_function(str(parser), "parser")

    def parsed(text: str) -> str | BadRow | None:
        try:
            meaning = function(text)
        except (Exception, SystemExit) as error:
            return BadRow(f"the parser failed ({type(error).__name__}: {error})")
        return meaning if isinstance(meaning, str | None) else BadRow("the parser did not return a string")

    return lambda texts: [parsed(text) for text in texts]


@contextmanager
def silence() -> Iterator[None]:
    """Whatever a reader, a library or the user's parser prints, logs or warns of is dropped."""
    with ExitStack() as stack:
        _flush()
        nowhere = stack.enter_context(Path(os.devnull).open("w"))
        for descriptor in (1, 2):
            stack.callback(os.close, saved := os.dup(descriptor))
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        stack.callback(_flush)
        stack.enter_context(redirect_stdout(nowhere))
        stack.enter_context(redirect_stderr(nowhere))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        yield


def _flush() -> None:
    """Text that waits in a buffer, Python's or C's, would come out once the streams are back."""
    for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        stream.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)


def validate(
    files: Files, *, unit: Unit | None = None, parser: Parser | None = None, **layout: Unpack[Layout]
) -> Validated:
    """List the rows that would contribute nothing. The result is not private: it counts and may quote the data."""
    result, owners = Validated(), set()
    try:
        for where, owner, row in Intake(files, unit, parser, **layout).rows():
            if isinstance(row, BadRow):
                result.bad_rows.append(f"{where}: {row.problem}")
            elif owner:
                result.records += 1
                owners.add(owner)
    except DamagedFile as error:
        raise InputError(error.detail) from None
    result.units = {kind: count for kind in UNITS if (count := sum(owner[0] == kind for owner in owners))}
    return result


def read_openly(files: Files, parser: Parser | None = None, **layout: Unpack[Layout]) -> list[Labelled]:
    """For data that may be seen, or whose figures are said not to be private."""
    rows = list(Intake(files, "record", parser, **layout).rows())
    records = [row for _, _, row in rows if isinstance(row, Labelled)]
    if bad := [where for where, _, row in rows if isinstance(row, BadRow)]:
        log.warning("Left out %s bad rows, the first at %s. `chinwag private validate` lists them.", len(bad), bad[0])
    if not records:
        raise InputError(f"There are no utterances in {', '.join(map(str, listed(files)))}.")
    return records
