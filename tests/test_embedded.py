import asyncio
import shutil
from pathlib import Path

import numpy as np
import pytest

import chinwag
from benchmarks.gguf_file import write_gguf
from chinwag import InputError
from chinwag.models.embedded.engine import Job, runs_on_openvino
from chinwag.models.request import Message, Request, Sampling
from chinwag.models.settings import ModelSettings, make_model
from chinwag.models.store import Checkpoint, converted, locate
from tests.conftest import SMALL_MODEL, load

COUNTING = Request([Message("user", "List ten fruits.")], Sampling(200, 0), pattern="([a-z]{3,9}\n){10}")


@pytest.fixture(scope="module")
def ask():
    model = make_model(ModelSettings(model=SMALL_MODEL, device="cpu"))

    def ask(*requests, spoiled=None):
        async def all_at_once():
            return await asyncio.gather(*(model.complete(request, spoiled) for request in requests))

        return runner.run(all_at_once())

    with asyncio.Runner() as runner:
        runner.run(model.open())
        yield ask


def test_generates_and_resumes_without_loading_the_model(monkeypatch):
    options = {"model": SMALL_MODEL, "n": 4, "output": "out.jsonl", "filters": "rules"}
    first = chinwag.generate(**options)
    assert [(c.speakers, 6 <= len(c.turns) <= 12) for c in load("out.jsonl")] == [(["Alice", "Bob"], True)] * 4
    monkeypatch.delattr("chinwag.models.embedded.model.EmbeddedModel._load")
    assert chinwag.generate(**options).replayed >= first.attempts


@pytest.mark.parametrize(
    ("model", "speakers"), [("HuggingFaceTB/SmolLM2-135M", 3), ("distilbert/distilgpt2", 2)], ids=["openvino", "torch"]
)
def test_base_models(model, speakers):
    result = chinwag.generate(model=model, n=2, speakers=speakers, filters="speakers,turns", max_attempts=30)
    assert [len(conversation.speakers) for conversation in result.conversations] == [speakers] * 2


def test_a_gguf_file_and_a_folder():
    write_gguf(SMALL_MODEL, Path("small.gguf"))
    shutil.copytree(locate(SMALL_MODEL).folder, "folder")

    async def capital(name):
        model = make_model(ModelSettings(model=name))
        await model.open()
        return await model.complete(Request([Message("user", "What is the capital of France?")], Sampling(12, 0)))

    for name in ("small.gguf", "folder"):
        assert "Paris" in asyncio.run(capital(name)).text


def test_prompts_that_share_a_start_do_not_leak_into_each_other(ask):
    def echo(word):
        return Message("user", f"{word} is the word. Say it.")

    shots = [m for word in ("lamp", "river", "cheese", "horse") for m in (echo(word), Message("assistant", word))]
    words = ["apple", "tiger", "piano", "cloud", "train", "bread"]
    for shared in (shots, shots[2:]):
        replies = ask(*(Request([*shared, echo(word)], Sampling(3, 0)) for word in words))
        assert [reply.text.lower().split()[0].strip(".") for reply in replies] == words


def test_prompts_that_continue_one_history_do_not_leak_into_each_other(ask):
    def echo(word):
        return Message("user", f"{word} is the word. Say it.")

    shots = [m for word in ("chair", "stone", "lemon") for m in (echo(word), Message("assistant", word))]
    (first,) = ask(Request([*shots, echo("plum")], Sampling(9, 0), pattern="plum"))
    history = [*shots, echo("plum"), Message("assistant", first.text)]
    words = ["apple", "tiger", "piano", "cloud", "train", "bread"]
    replies = ask(*(Request([*history, echo(word)], Sampling(3, 0)) for word in words))
    assert [reply.text.lower().split()[0].strip(".") for reply in replies] == words


def test_pattern_early_stop_and_limits(ask):
    (whole,) = ask(COUNTING)
    assert (whole.finish, len(whole.text.split("\n"))) == ("complete", 10)
    (early,) = ask(COUNTING, spoiled=lambda text: text.count("\n") >= 1)
    assert (early.finish, len(early.text.split("\n"))) == ("abandoned", 2)
    assert early.new_tokens < whole.new_tokens / 2
    cut, long = ask(Request(COUNTING.messages, Sampling(3)), Request([Message("user", "word " * 9000)]))
    assert (cut.finish, long.finish) == ("cut-off", "error")


@pytest.mark.parametrize("family", ["llama", "llama3", "qwen2", "qwen3", "mistral"])
def test_both_engines_agree_with_transformers(family, tmp_path):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    from chinwag.models.embedded.openvino_engine import OpenVinoEngine
    from chinwag.models.embedded.torch_engine import TorchEngine

    tokenizer = AutoTokenizer.from_pretrained(locate(SMALL_MODEL).folder)
    shape = {"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2, "vocab_size": len(tokenizer)}
    shape |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1}
    if family == "llama3":
        bands = {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
        shape["rope_parameters"] = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, **bands}
    shape |= {"sliding_window": None} if family == "mistral" else {}
    config = AutoConfig.for_model(family.replace("llama3", "llama"), **shape)
    assert runs_on_openvino(config)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for name, weights in model.named_parameters():
        if "norm" in name or "bias" in name:
            weights += 0.3 * torch.randn_like(weights)
    model.save_pretrained(tmp_path)
    engines = OpenVinoEngine(locate(str(tmp_path)), config, tokenizer, {2}), TorchEngine(model, tokenizer, {2})
    for engine, worst_rank in zip(engines, (3, 0), strict=True):
        jobs = [Job(list(range(100, 140 + 9 * i)), 8 + 4 * i, 0, 1, 0, None) for i in range(3)]
        for job in jobs:
            engine.add(job)
        while not all(job.done for job in jobs):
            engine.step()
        ranks = []
        for job in jobs:
            logits = model(torch.tensor([job.prompt + job.generated])).logits[0, len(job.prompt) - 1 : -1]
            ranks += (logits > logits.gather(1, torch.tensor(job.generated)[:, None])).sum(1).tolist()
        assert len(ranks) == 36
        assert np.quantile(ranks, 0.9) <= worst_rank


def test_a_full_gpu_gets_smaller_waves_and_the_same_replies(tiny_model):
    import torch
    from transformers import AutoTokenizer

    from chinwag.models.embedded.torch_engine import TorchEngine, load_weights

    def replies(tokens_that_fit):
        def run_out(module, arguments, options):
            if options["attention_mask"].numel() > tokens_that_fit:
                raise torch.OutOfMemoryError

        model = load_weights(locate(tiny_model), "float32")
        model.register_forward_pre_hook(run_out, with_kwargs=True)
        engine = TorchEngine(model, AutoTokenizer.from_pretrained(tiny_model), {0})
        jobs = [Job(list(range(20, 25 + row)), 30, 1, 1, row, "[0-9]{6}:[?!]{12}") for row in range(7)]
        for job in jobs:
            engine.add(job)
        while not all(job.done for job in jobs):
            engine.step()
        return [job.generated for job in jobs]

    # The first runs out in mid-reply, and the second while reading the prompts.
    assert replies(120) == replies(40) == replies(10_000)
    with pytest.raises(torch.OutOfMemoryError):
        replies(10)


def test_an_interrupted_conversion_is_started_again():
    checkpoint = Checkpoint("toy", Path(), "interrupted")

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        converted(checkpoint, "toy", interrupted)
    folder = converted(checkpoint, "toy", lambda folder: (folder / "whole").touch())
    assert converted(checkpoint, "toy", interrupted) == folder
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_pickled_and_missing_models_are_refused():
    Path("old").mkdir()
    Path("old/pytorch_model.bin").touch()
    for name, problem in [("old", "pickled"), ("./nowhere", "neither"), ("gone.gguf", "neither")]:
        with pytest.raises(InputError, match=problem):
            chinwag.generate(model=name, filters="none")
