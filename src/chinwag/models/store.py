"""Finding a model's files, and caching what is converted from them."""

import logging
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from chinwag.errors import InputError, RunStopped
from chinwag.files import cache_folder
from chinwag.records import fingerprint

log = logging.getLogger(__name__)

# Raise this whenever a conversion would come out differently.
CACHE_FORMAT = 1
# Marks a folder that `finetune` wrote.
TUNING_RECORD = "chinwag-tuning.json"
# No pickles and no code: weights load from safetensors or GGUF alone.
_HUB_FILES = ["*.json", "model*.safetensors", "*.txt", "*.jinja", "*.model"]
# A full disk, as Python, Rust and OpenVINO's C++ report it.
_NO_ROOM = re.compile("No space left|quota exceeded|File too large|iostream error")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    version: str
    gguf_file: str | None = None

    @property
    def load_options(self) -> dict[str, Any]:
        """For any of transformers' `from_pretrained`."""
        return {"trust_remote_code": False} | ({"gguf_file": self.gguf_file} if self.gguf_file else {})


def locate(name: str) -> Checkpoint:
    """Resolve a Hugging Face name, a folder or a GGUF file, downloading if need be."""
    path = Path(name).expanduser()
    if path.is_file() and path.suffix == ".gguf":
        return Checkpoint(name, path.parent, _version_of([path]), path.name)
    if path.is_dir():
        files = sorted(file for pattern in _HUB_FILES for file in path.glob(pattern))
        checkpoint = Checkpoint(name, path, _version_of(files))
    elif path.exists() or path.suffix == ".gguf" or name.startswith((".", "/", "~")):
        raise InputError(f"{name} is neither a model's folder nor an existing GGUF file.")
    else:
        folder = _download(name)
        checkpoint = Checkpoint(name, folder, folder.name)
    if not any(checkpoint.folder.glob("model*.safetensors")):
        raise InputError(f"{name} has no safetensors weights. Chinwag does not load pickled ones.")
    return checkpoint


def _version_of(files: list[Path]) -> str:
    return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _download(name: str) -> Path:
    # Once whole, a model stays as it is: an update on the hub must not orphan a run's journal.
    receipt = cache_folder("downloads") / fingerprint(name)
    # A full disk leaves an empty receipt.
    if receipt.exists() and (known := receipt.read_text("utf-8")) and Path(known, "config.json").exists():
        return Path(known)
    from huggingface_hub import snapshot_download

    log.info("Downloading %s", name)
    try:
        folder = Path(snapshot_download(name, allow_patterns=_HUB_FILES, ignore_patterns=["*/*"]))
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"Could not get the model {name} from Hugging Face: {cause}") from error
    receipt.write_text(str(folder), "utf-8")
    return folder


def converted(checkpoint: Checkpoint, kind: str, convert: Callable[[Path], None]) -> Path:
    """The folder that `convert` fills, made once. It gets its name only when it is whole."""
    key = fingerprint([kind, checkpoint.version], size=6)
    folder = cache_folder("models", f"v{CACHE_FORMAT}") / f"{Path(checkpoint.name).name}-{key}"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                convert(partial)
                partial.rename(folder)
            except Exception as error:
                if not _NO_ROOM.search(str(error)):
                    raise
                advice = "Free some, or set CHINWAG_CACHE to another folder, and run the same command."
                raise RunStopped(f"No room to convert {checkpoint.name} in {folder.parent}. {advice}") from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
