"""A language model in this process: prompts in, replies out, whichever back end decodes."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from chinwag.errors import ChinwagError, InputError, RunStopped, require_extra
from chinwag.interrupts import interruptible
from chinwag.models.devices import choose_device
from chinwag.models.embedded.engine import Engine, Job, runs_on_openvino
from chinwag.models.embedded.prompts import encode_prompt
from chinwag.models.request import (
    BASE_MODEL_STOP,
    Finish,
    ModelCard,
    Reply,
    Request,
    Spoiled,
)
from chinwag.models.settings import DEFAULT_MODEL, ModelSettings
from chinwag.models.store import CACHE_FORMAT, locate
from chinwag.models.thinking import answer_of
from chinwag.records import fingerprint

log = logging.getLogger(__name__)

_BATCH = {"cpu": 32, "mps": 32, "cuda": 128}
_TEMPERATURE, _TOP_P = 0.6, 0.92


@dataclass
class _Pending:
    reply: asyncio.Future[Reply]
    spoiled: Spoiled | None
    tokens_seen: int = 0


class EmbeddedModel:
    """Steps the engine on the event loop's own thread, so that filters never compete with it for cores."""

    is_embedded = True

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._engine: Engine | None = None
        self._pending: dict[Job, _Pending] = {}
        self._driver: asyncio.Task[None] | None = None
        self._failure: ChinwagError | None = None

    async def open(self) -> ModelCard:
        settings = self._settings
        with interruptible():
            self._checkpoint = locate(settings.model or DEFAULT_MODEL)
        self._device = choose_device(settings.device)
        identity = fingerprint([self._checkpoint.version, self._device, settings.base_model, CACHE_FORMAT])
        window = settings.concurrency or _BATCH[self._device]
        return ModelCard(self._checkpoint.name, identity, window, is_free=True)

    @property
    def tokens_underway(self) -> int:
        return sum(len(job.generated) for job in list(self._pending))

    async def aclose(self) -> None:
        if self._driver:
            self._driver.cancel()
        if self._engine:
            # Lets go of the cancelled jobs, which OpenVINO would report as a leak.
            with suppress(RuntimeError):
                self._engine.step()
        self._engine = None

    async def complete(self, request: Request, spoiled: Spoiled | None = None) -> Reply:
        engine = self._loaded()
        prompt = encode_prompt(self._tokenizer, request.messages, self._is_chat)
        room = self._context - len(prompt)
        if room < 1:
            detail = f"the prompt has {len(prompt)} tokens, and the model's context holds {self._context}"
            return Reply("", "error", detail)
        sampling = request.sampling
        job = Job(
            prompt,
            max_tokens=min(room, sampling.max_tokens or request.expected_tokens),
            temperature=_TEMPERATURE if sampling.temperature is None else sampling.temperature,
            top_p=sampling.top_p or _TOP_P,
            # The turns of one conversation share a draw, and must not share their dice.
            seed=request.draw ^ len(prompt),
            pattern=request.pattern and request.pattern + ("" if self._is_chat else f"({BASE_MODEL_STOP})?"),
        )
        pending = self._pending[job] = _Pending(asyncio.get_running_loop().create_future(), spoiled)
        engine.add(job)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive(engine))
        try:
            return await pending.reply
        finally:
            job.done = True
            self._pending.pop(job, None)

    def _loaded(self) -> Engine:
        """Load on first use, so that a run served wholly from its journal never pays for it."""
        if self._engine is None and self._failure is None:
            try:
                with interruptible():
                    self._engine = self._load()
            except ChinwagError as error:
                self._failure = error
            except (OSError, ValueError, KeyError, RuntimeError) as error:
                self._failure = InputError(f"Could not load {self._checkpoint.name}: {error}")
        if self._engine is None:
            raise self._failure or RunStopped("The model is closed.")
        return self._engine

    def _load(self) -> Engine:
        checkpoint = self._checkpoint
        if checkpoint.gguf_file:
            require_extra("local", "Reading a GGUF file")
        log.info("Loading %s on %s", checkpoint.name, self._device)
        from transformers import AutoConfig, AutoTokenizer

        config = AutoConfig.from_pretrained(checkpoint.folder, **checkpoint.load_options)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint.folder, **checkpoint.load_options)
        self._is_chat = bool(self._tokenizer.chat_template) and not self._settings.base_model
        self._context: int = getattr(config.get_text_config(), "max_position_embeddings", 4096)
        self._end_tokens = self._find_end_tokens(config)
        if self._device == "cpu" and runs_on_openvino(config):
            from chinwag.models.embedded.openvino_engine import OpenVinoEngine

            return OpenVinoEngine(checkpoint, config, self._tokenizer, self._end_tokens)
        require_extra("local", f"Running a {config.model_type} model")
        from chinwag.models.embedded.torch_engine import TorchEngine, best_dtype, load_weights

        model = load_weights(checkpoint, best_dtype(self._device)).to(self._device)
        return TorchEngine(model, self._tokenizer, self._end_tokens)

    def _find_end_tokens(self, config: Any) -> set[int]:
        declared = [self._tokenizer.eos_token_id, getattr(config, "eos_token_id", None)]
        defaults = self._checkpoint.folder / "generation_config.json"
        if defaults.exists() and not self._checkpoint.gguf_file:
            declared.append(msgspec.json.decode(defaults.read_bytes()).get("eos_token_id"))
        lists = [entry if isinstance(entry, list) else [entry] for entry in declared if entry is not None]
        return {token for entry in lists for token in entry}

    async def _drive(self, engine: Engine) -> None:
        try:
            while self._pending:
                engine.step()
                for job, pending in list(self._pending.items()):
                    if not pending.reply.done() and (reply := self._inspect(job, pending)):
                        job.done = True
                        pending.reply.set_result(reply)
                # Long enough for finished replies to be journalled and replaced before the next step.
                await asyncio.sleep(0.0005)
        except Exception as error:
            for pending in self._pending.values():
                if not pending.reply.done():
                    pending.reply.set_exception(RunStopped(f"The engine failed: {error}"))

    def _inspect(self, job: Job, pending: _Pending) -> Reply | None:
        """The job's reply, if it has ended or is not worth continuing."""
        fresh, pending.tokens_seen = job.generated[pending.tokens_seen :], len(job.generated)
        if not job.done and "\n" not in self._tokenizer.decode(fresh):
            return None
        text = self._tokenizer.decode(job.generated, skip_special_tokens=True)
        finish: Finish = "complete"
        if not self._is_chat and BASE_MODEL_STOP in text.lstrip():
            text = text.lstrip().partition(BASE_MODEL_STOP)[0]
        elif job.done:
            finish = "complete" if self._end_tokens.intersection(job.generated[-1:]) else "cut-off"
        else:
            text, finish = text.rpartition("\n")[0], "abandoned"
            if not (pending.spoiled and pending.spoiled(text)):
                return None
        text = answer_of(text)
        if not text and finish == "complete":
            finish = "empty"
        return Reply(text, finish, prompt_tokens=len(job.prompt), new_tokens=len(job.generated), cost=0.0)
