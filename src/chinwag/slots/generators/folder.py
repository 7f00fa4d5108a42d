"""An output folder that appears only when it is whole."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from chinwag.errors import InputError
from chinwag.files import StrPath


@contextmanager
def whole_folder(path: StrPath, names: Collection[str]) -> Iterator[Path]:
    """Gives a draft to fill. It replaces a folder only if that holds nothing but `names`."""
    folder = Path(path).resolve()

    def check() -> None:
        if folder.exists() and not (folder.is_dir() and all(file.name in names for file in folder.iterdir())):
            raise InputError(f"{path} exists, and holds other things than this command writes. Name a new folder.")

    check()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=f".{folder.name}.", suffix=".partial", dir=folder.parent)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    with scratch:
        draft = Path(scratch.name, "new")
        draft.mkdir()
        yield draft
        check()
        if folder.exists():
            folder.rename(draft.with_name("old"))
        draft.rename(folder)
