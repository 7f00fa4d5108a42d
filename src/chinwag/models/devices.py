"""Which processor runs the models."""

import platform
import shutil
from pathlib import Path

from chinwag.errors import InputError, has_extra, require_extra


def choose_device(wanted: str) -> str:
    # Importing PyTorch takes seconds, so it is asked only where a GPU is plausible.
    plausible = shutil.which("nvidia-smi") or Path("/dev/kfd").exists() or platform.system() == "Darwin"
    if wanted == "cpu" or (wanted == "auto" and not (plausible and has_extra("local"))):
        return "cpu"
    require_extra("local", f"--device {wanted}")
    import torch

    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if wanted not in ("auto", found):
        raise InputError(f"PyTorch finds no {wanted} device on this machine.")
    return found
