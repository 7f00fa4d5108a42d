"""A run's files, and the check that it replaces only what it wrote itself."""

from hashlib import file_digest
from pathlib import Path

from chinwag.errors import InputError
from chinwag.files import StrPath, cache_folder, is_stream
from chinwag.formats.writing import Writer
from chinwag.records import Json
from chinwag.runs.journal import Journal

_ADVICE = "Name another file, or add --overwrite."


def journal_path(output: StrPath | None, run: str) -> Path:
    if output is None or is_stream(output):
        return cache_folder("journals") / f"{run}.journal"
    return Path(f"{output}.journal")


def refuse_strangers(output: StrPath | None, files: list[StrPath | None]) -> None:
    """The quick part of the check, before any model is fetched: with no journal, no file here is ours."""
    if output is not None and not is_stream(output) and not journal_path(output, "").exists():
        for path in files:
            if path is not None and _has_content(Path(path)):
                raise InputError(f"{path} exists, and this run did not write it. {_ADVICE}")


class RunFiles:
    """The output and the rejects. The journal keeps their hashes, to know them again."""

    def __init__(self, kept: Writer | None, rejects: Writer | None, journal: Journal, run: str) -> None:
        self._files = {role: writer for role, writer in (("output", kept), ("rejects", rejects)) if writer}
        self._journal = journal
        self._run = run
        self._found: dict[str, Json] = {}

    def claim(self, wanted: int | None, overwrite: bool) -> None:
        for role, writer in self._files.items():
            path = writer.output.path
            if not writer.output.draft or not _has_content(path):
                continue
            digest = _digest(path)
            record = next((past for past in self._journal.fact(role) or [] if past["digest"] == digest), None)
            problem = None
            if record is None:
                problem = "exists, and this run did not write it or it was edited since"
            elif record["run"] != self._run and record["accepted"]:
                problem = "was written with another model, prompt, seed or setting"
            elif wanted and record["accepted"] > wanted:
                problem = f"already holds {record['accepted']} conversations, more than the {wanted} asked for"
            if problem and not overwrite:
                raise InputError(f"{path} {problem}. {_ADVICE}")
            self._found[role] = (record or {"digest": digest, "run": "", "accepted": 1}) | {"ours": not problem}

    def publish(self, accepted: int) -> tuple[Path | None, Path | None]:
        """Put the files in place, unless a run that stopped early has less than they already hold."""
        earlier = self._found.get("output")
        if earlier and (not accepted or (earlier["ours"] and accepted < earlier["accepted"])):
            return None, None
        for role, writer in self._files.items():
            writer.seal()
            if writer.output.draft:
                # Noted first and beside the old hash, so that a kill at any point leaves a known file.
                record = {"digest": _digest(writer.output.draft), "run": self._run, "accepted": accepted}
                known = [old for old in self._journal.fact(role) or [] if old["digest"] != record["digest"]]
                current = self._found.get(role, {}).get("digest")
                self._journal.note(role, [record, *(old for old in known if old["digest"] == current)])
        published = {}
        for role, writer in self._files.items():
            if accepted or role == "rejects":
                writer.publish()
                published[role] = writer.path
        return published.get("output"), published.get("rejects")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
