"""A trained synthesiser's folder. Everything in it is covered by the guarantee, and may be shared."""

from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from chinwag.errors import InputError
from chinwag.formats.output import whole_file
from chinwag.formats.versioned import read_versioned
from chinwag.private.accounting import Noise
from chinwag.private.grammar import Grammar
from chinwag.private.intake import Unit
from chinwag.private.mechanism import Words
from chinwag.private.network import Network
from chinwag.private.recipe import Settings, Stage

FORMAT = 1
RECORD = "synthesiser.json"
FILES = (RECORD, "parses.safetensors", "utterances.safetensors")


class Released(msgspec.Struct):
    run: str
    datasets: list[str]
    settings: Settings
    unit: Unit
    is_unit_declared: bool
    size: int
    """Noised."""
    noise: Noise
    words: dict[Stage, Words]
    grammar: Grammar | None
    request: str
    """Tells the command that began the run from another. It is made of paths and settings, never of data."""
    is_trained: bool = False
    is_delivered: bool = False
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        fields = msgspec.to_builtins(self)
        # JSON has no infinity.
        fields["settings"]["epsilon"] = self.settings.epsilon if self.settings.is_private else "inf"
        with whole_file(folder / RECORD) as file:
            file.write(msgspec.json.encode(fields))

    @staticmethod
    def load(folder: Path) -> Released:
        return read_versioned(folder / RECORD, Released, FORMAT, "a synthesiser's folder")


def save_weights(network: Network, folder: Path, stage: Stage) -> None:
    with whole_file(folder / f"{stage}.safetensors") as file:
        file.write(save({name: layer.weight.detach().cpu() for name, layer in network.trained_layers().items()}))


def load_weights(network: Network, folder: Path, stage: Stage) -> None:
    try:
        weights = load_file(folder / f"{stage}.safetensors")
        with torch.no_grad():
            for name, layer in network.trained_layers().items():
                layer.weight.copy_(weights[name])
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The weights in {folder} are damaged, or belong to another model: {error}") from None
