"""The JSON record of something that Chinwag stored."""

from pathlib import Path

import msgspec

from chinwag.errors import InputError


class _Version(msgspec.Struct):
    format: int


def read_versioned[Record](path: Path, layout: type[Record], format: int, what: str) -> Record:
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}.")
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Version).format > format:
            raise InputError(f"{path.parent} was written by a later release of Chinwag. Upgrade.")
        return msgspec.json.decode(content, type=layout, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None
