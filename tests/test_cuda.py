"""The CUDA paths against the CPU. The models are random, so that a machine with no model hub can run these."""

import re
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

import chinwag
from chinwag.models.embedded.engine import Job
from chinwag.models.embedded.torch_engine import TorchEngine, load_weights
from chinwag.models.encoders import Encoder
from chinwag.models.store import locate
from chinwag.private.clipping import clipped_sum, margin_for
from chinwag.private.losses import draw_rivals
from chinwag.private.network import Network
from chinwag.private.trees import Labelled
from tests.conftest import EXAMPLES
from tests.private_data import replay_noise, utterances, write_table
from tests.test_private_guarantee import RECORDS, clipped_one_at_a_time, flat, scripts, stirred

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

LLAMA = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
DEBERTA = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
SHAPES = {"gpt2": {}, "llama": LLAMA, "bert": {}, "deberta-v2": DEBERTA}


@pytest.fixture
def random_model(tiny_model):
    def random_model(family, kind=AutoModelForCausalLM):
        shutil.copytree(tiny_model, family)
        size = len(AutoTokenizer.from_pretrained(tiny_model))
        tokens = {"vocab_size": size, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
        torch.manual_seed(0)
        config = AutoConfig.for_model(family, num_hidden_layers=6, **tokens, **SHAPES[family])
        kind.from_config(config).save_pretrained(family)
        return family

    return random_model


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_clipped_gradients_equal_the_cpus_autograd(random_model, family):
    checkpoint = locate(random_model(family))
    on_cpu, on_gpu = stirred(Network(checkpoint, "cpu", "float32")), Network(checkpoint, "cuda", "float32")
    on_gpu.load_state_dict(on_cpu.state_dict())
    everything = list(range(len(on_cpu.vocabulary)))
    batch, rivals = scripts(on_cpu, [*RECORDS[:8], Labelled("hi")]), draw_rivals(on_cpu, everything)
    expected = clipped_one_at_a_time(on_cpu, batch, rivals)
    found = clipped_sum(on_gpu, batch, draw_rivals(on_gpu, everything), margin_for(on_gpu, len(batch)))
    assert (flat(found).cpu() - expected).norm() < 2e-3


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("size", [16, 256, 1024])
def test_one_record_moves_the_sum_by_at_most_one(random_model, family, size):
    network = stirred(Network(locate(random_model(family)), "cuda"))
    rivals, margin = draw_rivals(network, []), margin_for(network, size)
    batch = scripts(network, [Labelled(text) for text, _ in utterances(size)])
    without = flat(clipped_sum(network, batch, rivals, margin))
    for added in scripts(network, [Labelled("so " * length) for length in (1, 5, 9, 40)]):
        assert 0.8 < (flat(clipped_sum(network, [added, *batch], rivals, margin)) - without).norm() <= 1


def test_a_record_that_gives_nan_is_dropped_alone(random_model):
    network = stirred(Network(locate(random_model("gpt2")), "cuda"))
    rivals, batch = draw_rivals(network, []), scripts(network, RECORDS)
    margin = margin_for(network, len(batch))
    clean = flat(clipped_sum(network, batch, rivals, margin))
    embeddings = network.body.get_input_embeddings()
    embeddings.weight = torch.nn.Parameter(embeddings.weight.clone(), False)
    embeddings.weight[network.tokens(["~"])[0]] = torch.nan
    poisoned = flat(clipped_sum(network, scripts(network, [Labelled("a~b")]) + batch, rivals, margin))
    assert (poisoned - clean).norm() < 0.5 < clean.norm()


def test_a_synthesiser_learns_on_the_gpu_and_samples_on_either(tiny_model, monkeypatch):
    replay_noise(monkeypatch)
    write_table("logs.tsv", utterances(3000))
    trained = chinwag.private.synthesize("logs.tsv", 8, 60, "out.jsonl", model=tiny_model, steps=60, device="cuda")
    for result in (trained, chinwag.private.sample("out.model", 60, device="cpu")):
        music = [it.turns[0].text for it in result.conversations if "PLAY_MUSIC" in it.turns[0].meaning]
        assert sum(bool(re.search("jazz|folk|opera|blues|techno", text)) for text in music) > len(music) / 2


@pytest.mark.parametrize("family", ["bert", "deberta-v2"])
def test_a_batch_is_classified_as_each_text_is_on_the_cpu(random_model, family):
    name, texts = random_model(family, AutoModelForSequenceClassification), [text for text, _ in utterances(20)]
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    expected = [model(torch.tensor([tokenizer.encode(text)])).logits[0].tolist() for text in texts]
    assert np.ptp(expected, axis=0).min() > 0.01
    assert np.allclose(Encoder(name, "labels", "cuda")(texts), expected, atol=1e-3)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_batch_is_decoded_as_each_prompt_is_on_the_cpu(random_model, family):
    checkpoint = locate(random_model(family))
    model, tokenizer = load_weights(checkpoint, "float32"), AutoTokenizer.from_pretrained(checkpoint.folder)
    engine = TorchEngine(load_weights(checkpoint, "float32").cuda(), tokenizer, {0})
    free = [Job(list(range(20, 40 + 9 * row)), 8 + 4 * row, 0, 1, 0, None) for row in range(3)]
    bound = Job([5, 6, 7], 30, 1, 1, 0, "[a-z]{3}:[0-9]{2}")
    for job in (*free, bound):
        engine.add(job)
    while not all(job.done for job in (*free, bound)):
        engine.step()
    assert re.fullmatch(bound.pattern, tokenizer.decode(bound.generated[:-1]))
    for job in free:
        logits = model(torch.tensor([job.prompt + job.generated])).logits[0, len(job.prompt) - 1 : -1]
        assert logits.argmax(1).tolist() == job.generated


def test_tuning_goes_on_after_a_stop(random_model, monkeypatch):
    monkeypatch.setattr("chinwag.models.lora._SECONDS_BETWEEN_SAVES", 0)
    options, seen = {"model": random_model("llama"), "n": 8, "epochs": 4, "device": "cuda"}, []

    def stop_once(step, steps):
        seen.append(step)
        if len(seen) == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        chinwag.finetune(EXAMPLES, "tuned", watch=stop_once, **options)
    tuned = chinwag.finetune(EXAMPLES, "tuned", watch=stop_once, **options)
    assert seen[6:] == list(range(5, 16))
    assert tuned.last_loss < tuned.first_loss
