"""A dataset card for the Hugging Face Hub."""

import re
from pathlib import Path
from zlib import crc32

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.output import whole_file
from chinwag.languages import language_code
from chinwag.runs.tally import Tally

_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")


def check_card(path: StrPath | None) -> None:
    """A card is usually called README.md, and so is the file that its owner spent an afternoon on."""
    if path is not None and Path(path).is_file() and Path(path).stat().st_size:
        body, _, mark = Path(path).read_bytes().rpartition(b"\n<!-- ")
        if mark != _mark(body):
            raise InputError(f"{path} exists, and Chinwag did not write it or it was edited since. Name another card.")


def _mark(body: bytes) -> bytes:
    return f"written by Chinwag, {crc32(body):08x} -->\n".encode()


def write_card(path: StrPath, tally: Tally, language: str | None) -> None:
    from jinja2 import Environment, PackageLoader

    environment = Environment(loader=PackageLoader("chinwag", "pages"), trim_blocks=True, keep_trailing_newline=True)
    environment.filters["literal"] = lambda text: re.sub(r"[\\`*_\[\]<>|&#!]", r"\\\g<0>", " ".join(text.split()))
    unfiltered = {name: count for name, count in tally.rejected.items() if name not in tally.filters}
    page = environment.get_template("card.md.jinja").render(
        tally=tally,
        title=Path(tally.output or "Conversations").name.partition(".")[0],
        data_file=tally.output and tally.output.name,
        languages=[language_code(language)] if language else [],
        size=_SIZES[min(len(_SIZES) - 1, max(0, len(str(tally.accepted)) - 3))],
        losses=unfiltered | {name: tally.rejected[name] for name in tally.filters},
    )
    with whole_file(path) as file:
        file.write(page.encode() + b"\n<!-- " + _mark(page.encode()))
