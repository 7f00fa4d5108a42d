"""What a release left in the model cache, and a model that it tuned, open in every later one."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

import chinwag
from chinwag.models.encoders import Encoder, embed
from chinwag.models.request import Message, Request, Sampling
from chinwag.models.settings import ModelSettings, make_model
from tests.conftest import EXAMPLES
from tests.test_full_disk import room_for

STORED = Path(__file__).parent / "stored" / "models-v1"
LEARNT = "The kettle is on, and the tea is in the blue tin."


@pytest.fixture(autouse=True)
def _stored(monkeypatch):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    monkeypatch.setenv("CHINWAG_CACHE", "cache")


def answer_of(name):
    async def ask():
        model = make_model(ModelSettings(model=name, device="cpu"))
        await model.open()
        return await model.complete(Request([Message("user", "Tea?")], Sampling(40, 0)))

    return asyncio.run(ask()).text


def test_a_stored_cache_is_used_without_a_download_or_a_conversion(monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    monkeypatch.delattr("chinwag.models.embedded.openvino_engine._convert")
    monkeypatch.delattr("chinwag.models.network._convert")
    assert answer_of("sample/tuned") == LEARNT
    first, second = embed(Encoder("sample/tuned", "mean", "cpu"), ["kettle", "blue tin"])
    assert first @ second == pytest.approx(0.745, abs=0.02)


def test_a_stored_tuned_model_runs_and_can_be_replaced():
    assert answer_of("./tuned") == LEARNT
    chinwag.finetune(EXAMPLES, "tuned", model=STORED / "tuned", n=2, rank=4, overwrite=True)
    assert json.loads(Path("tuned/chinwag-tuning.json").read_text())["rank"] == 4


def test_a_later_releases_tuned_model_is_not_replaced():
    Path("tuned/chinwag-tuning.json").write_text('{"format": 99}')
    with pytest.raises(chinwag.InputError, match="later release"):
        chinwag.finetune(EXAMPLES, "tuned", model=STORED / "tuned", overwrite=True)


def test_a_full_disk_stops_tuning_and_the_same_call_finishes():
    with pytest.raises(chinwag.RunStopped, match="Could not write"), room_for(20_000):
        chinwag.finetune(EXAMPLES, "new", model="./tuned", n=2)
    assert not Path("new").exists()
    assert chinwag.finetune(EXAMPLES, "new", model="./tuned", n=2).dialogues == 2


@pytest.mark.parametrize("lacking", [100_000, 10])
def test_a_full_disk_leaves_no_half_converted_model(lacking):
    largest = max(file.stat().st_size for file in Path("cache").rglob("*.xml"))
    before = sorted(Path("cache/models").glob("*/*/"))
    with pytest.raises(chinwag.RunStopped, match="room"), room_for(largest - lacking):
        answer_of("./tuned")
    assert sorted(Path("cache/models").glob("*/*/")) == before
    assert answer_of("./tuned") == LEARNT
