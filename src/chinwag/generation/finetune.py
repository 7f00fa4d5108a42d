"""Teaching a model to complete dialogues like the user's, as AugESC does."""

import random
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import msgspec
from filelock import FileLock, Timeout

from chinwag.errors import InputError, RunStopped, require_extra
from chinwag.files import StrPath, cache_folder
from chinwag.formats.output import whole_folder
from chinwag.formats.reading import read
from chinwag.formats.transcript import script
from chinwag.formats.versioned import read_versioned
from chinwag.generation.materials import Materials, Stock
from chinwag.generation.recipe import Recipe
from chinwag.generation.support import completion_prompt, spoken
from chinwag.models.devices import choose_device
from chinwag.models.request import BASE_MODEL_STOP
from chinwag.models.settings import DEFAULT_MODEL
from chinwag.models.store import TUNING_RECORD, locate
from chinwag.records import Turn, fingerprint

if TYPE_CHECKING:
    from chinwag.models.lora import Example

TUNING_FORMAT = 1


@dataclass
class Tuned:
    output: str
    base_model: str
    dialogues: int
    shortened: int
    """Dialogues that lost their last turns to `max_length`."""
    first_loss: float
    """The mean over the first tenth of the steps."""
    last_loss: float


@dataclass
class _Record:
    files: list[str]


def finetune(
    file: StrPath,
    output: StrPath,
    *,
    model: StrPath = DEFAULT_MODEL,
    n: int = 100,
    epochs: int = 1,
    learning_rate: float = 1e-3,
    rank: int = 16,
    max_length: int = 1024,
    seed: int = 0,
    device: str = "auto",
    from_format: str | None = None,
    overwrite: bool = False,
    watch: Callable[[int, int], None] | None = None,
) -> Tuned:
    """Train LoRA adapters on `n` of the dialogues, and write the merged model to a folder that `model=` takes.

    A run that was stopped goes on where it last saved. `watch` is told the step and the number of steps.
    """
    if min(n, epochs, rank, max_length) < 1 or not 0 < learning_rate < 1:
        raise InputError("-n, --epochs, --rank and --max-length must be at least 1, and --learning-rate below 1.")
    folder = Path(output).resolve()
    replaceable = _earlier_files(folder, overwrite)
    dialogues = [turns for turns in map(spoken, read(file, from_format)) if len(turns) > 1]
    dialogues = random.Random(seed).sample(dialogues, min(n, len(dialogues)))
    if not dialogues:
        raise InputError(f"{file} has no dialogue of two or more turns.")
    require_extra("local", "Fine-tuning")
    checkpoint, device = locate(str(model)), choose_device(device)
    import torch
    import transformers
    from safetensors import SafetensorError

    from chinwag.models.adapters import adapt, load_frozen, merge
    from chinwag.models.lora import Schedule, train

    transformers.utils.logging.disable_progress_bar()
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **checkpoint.load_options)
    torch.manual_seed(seed)
    network = load_frozen(checkpoint, device)
    adapt(network.base_model, rank)
    room = min(max_length, getattr(network.config, "max_position_embeddings", max_length))
    encoded = [found for turns in dialogues if (found := _example(tokenizer, turns, room))]
    if not encoded:
        raise InputError(f"No dialogue's first two turns fit in {room} tokens. Raise --max-length.")
    examples, schedule = [example for example, _ in encoded], Schedule(epochs, learning_rate, rank, seed)
    saved = cache_folder("tuning") / f"{fingerprint([checkpoint.version, examples, schedule, str(folder)])}.safetensors"
    try:
        with FileLock(f"{saved}.lock", blocking=False), whole_folder(folder, replaceable) as draft:
            losses = train(network, examples, schedule, saved, watch or (lambda step, steps: None))
            merge(network.base_model)
            network.save_pretrained(draft)
            tokenizer.save_pretrained(draft)
            files = sorted(path.name for path in draft.iterdir())
            record = {"format": TUNING_FORMAT, "base_model": checkpoint.name, "files": files} | asdict(schedule)
            (draft / TUNING_RECORD).write_bytes(msgspec.json.encode(record))
    except Timeout:
        raise InputError(f"Another run is writing {folder}.") from None
    except (OSError, SafetensorError) as error:
        raise RunStopped(f"Could not write: {error}. Run the same command to go on.") from error
    saved.unlink(missing_ok=True)
    tenth, shortened = max(1, len(losses) // 10), sum(was_cut for _, was_cut in encoded)
    return Tuned(str(output), checkpoint.name, len(examples), shortened, fmean(losses[:tenth]), fmean(losses[-tenth:]))


def _earlier_files(folder: Path, overwrite: bool) -> list[str]:
    """Those of a tuned model that may be replaced."""
    if not (folder / TUNING_RECORD).is_file():
        return []
    if not overwrite:
        raise InputError(f"{folder} already holds a tuned model. Name another folder, or add --overwrite.")
    return [TUNING_RECORD, *read_versioned(folder / TUNING_RECORD, _Record, TUNING_FORMAT, "a tuned model").files]


def _example(tokenizer: Any, turns: list[Turn], room: int) -> tuple[Example, bool] | None:
    """The prompt that `augesc` will send, then as many turns as fit, and whether any were left out."""
    from chinwag.models.embedded.prompts import encode_prompt
    from chinwag.models.lora import Example

    is_chat = bool(tokenizer.chat_template)
    materials = Materials(Recipe(method="augesc"), Stock([]), ["augesc"])
    prompt = encode_prompt(tokenizer, completion_prompt(materials, turns[0], []), is_chat)
    ending = [tokenizer.eos_token_id] if is_chat else tokenizer.encode(BASE_MODEL_STOP, add_special_tokens=False)
    for count in range(min(len(turns), room), 1, -1):
        # A dialogue that was cut must not teach the model to stop there.
        is_cut = count < len(turns)
        answer = tokenizer.encode(script(turns[1:count]), add_special_tokens=False) + ([] if is_cut else ending)
        if len(prompt) + len(answer) <= room:
            return Example(prompt + answer, len(prompt)), is_cut
    return None
