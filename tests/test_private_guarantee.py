"""The ways in which a privacy guarantee breaks silently, numbered as in docs/privacy.md."""

import json
import logging
import math
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import chinwag
from chinwag import InputError
from chinwag.models.adapters import training_dtype
from chinwag.models.store import locate
from chinwag.private import accounting, grammar, histograms, ledger, mechanism, noise, synthesis, training
from chinwag.private.accounting import Noise
from chinwag.private.auditing import lower_bound
from chinwag.private.clipping import clipped_sum, margin_for
from chinwag.private.intake import Intake
from chinwag.private.losses import draw_rivals, record_losses
from chinwag.private.network import Network
from chinwag.private.packing import packs
from chinwag.private.recipe import Settings, noise_for
from chinwag.private.released import Released
from chinwag.private.scripts import script_of
from chinwag.private.trees import Labelled, Node, tree_of
from tests.conftest import SMALL_MODEL, cli
from tests.private_data import replay_noise, utterances, write_table

RECORDS = [Labelled(text, tree_of(text, meaning)) for text, meaning in utterances(40)]


def stirred(network):
    """Untrained adapters are zero, which would hide half of the gradient."""
    torch.manual_seed(0)
    for layer in network.trained_layers().values():
        torch.nn.init.normal_(layer.weight, std=0.02)
    return network


@pytest.fixture
def network(tiny_model):
    return stirred(Network(locate(tiny_model), "cpu", "float32"))


@pytest.fixture
def run(tiny_model):
    write_table("logs.tsv", utterances(600))

    def run(output="out.jsonl", files="logs.tsv", epsilon=3, **options):
        return chinwag.private.synthesize(files, epsilon, 3, output, **{"model": tiny_model, "steps": 2} | options)

    return run


def flat(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors])


def summed(network, batch, rivals):
    return flat(clipped_sum(network, batch, rivals, margin_for(network, 256)))


def clipped_one_at_a_time(network, batch, rivals):
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    expected = 0
    for script in batch:
        loss = record_losses(network, next(packs([script], network.start_token, 1, "cpu")), rivals).sum()
        gradient = flat(torch.autograd.grad(loss, weights))
        expected = expected + gradient / max(1, 1.001 * gradient.norm())
    return expected


def scripts(network, records):
    return [script_of(network, record, 64) for record in records]


def test_1_each_unit_enters_by_its_own_coin_at_the_accounted_rate():
    units = [[number] for number in range(200)]
    batches = [training.poisson_sample(units, 0.1) for _ in range(3000)]
    sizes = [len(batch) for batch in batches]
    assert np.mean(sizes) == pytest.approx(20, abs=0.5)
    # A shuffled pass would have batches of one size.
    assert np.var(sizes) == pytest.approx(18, rel=0.2)


def test_1_the_accountant_agrees_with_known_figures_and_the_whole_budget_holds():
    assert accounting.epsilon_of(Noise(512 / 12_271, 240, 1.22, {}, 0), 8e-6) == pytest.approx(3, abs=0.06)
    settings = Settings(3)
    plan = noise_for(settings, 30_000, "cpu")
    assert 2.95 < accounting.epsilon_of(plan, 1e-6) + settings.census_epsilon <= 3
    assert plan.gradient > accounting.calibrate(settings.main_epsilon, 1e-6, plan.rate, plan.steps, {}).gradient


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", SMALL_MODEL])
def test_2_clipped_gradients_equal_autograd_one_record_at_a_time(name):
    network = stirred(Network(locate(name), "cpu", "float32"))
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    assert {id(weight) for weight in weights} == {id(it.weight) for it in network.trained_layers().values()}
    assert not network.body.get_input_embeddings().weight.requires_grad
    batch, rivals = scripts(network, [*RECORDS[:4], Labelled("hi")]), draw_rivals(network, [])
    expected = clipped_one_at_a_time(network, batch, rivals)
    assert (summed(network, batch, rivals) - expected).norm() < 2e-3


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_3_one_long_record_moves_the_sum_by_at_most_one(tiny_model, dtype):
    network = stirred(Network(locate(tiny_model), "cpu", dtype))
    rivals, batch = draw_rivals(network, []), scripts(network, RECORDS)
    long = scripts(network, [Labelled("a very long ramble " * 40)])
    moved = (summed(network, long + batch, rivals) - summed(network, batch, rivals)).norm()
    assert 0.9 < moved <= 1


@pytest.mark.parametrize(("size", "length"), [(256, 0.971), (1024, 0.901)])
def test_3_training_leaves_the_margin_that_its_own_batch_needs(tiny_model, size, length):
    network = stirred(Network(locate(tiny_model), "cpu", "bfloat16"))
    units, noise = [[Labelled("a very long ramble " * 40)]], Noise(1, 1, 0, {}, 0)
    trainer = mechanism.trainer(units, network, "utterances", Settings(3), noise, mechanism.Words(), size)
    assert flat(trainer.noised_sum()).norm() == pytest.approx(length, abs=0.002)


@pytest.mark.skipif(training_dtype("cpu") != "bfloat16", reason="Emulated bfloat16 takes many minutes.")
def test_3_the_margin_covers_the_rounding_of_a_full_batch():
    network = stirred(Network(locate("distilbert/distilgpt2"), "cpu"))
    rivals, batch = draw_rivals(network, []), scripts(network, [Labelled(text) for text, _ in utterances(256)])
    without = summed(network, batch, rivals)
    for added in scripts(network, [Labelled("so " * length) for length in (1, 9, 40)]):
        assert 0.9 < (summed(network, [added, *batch], rivals) - without).norm() <= 1


def test_4_a_label_that_one_unit_holds_never_comes_out():
    plan = noise_for(Settings(8), 600, "cpu")
    rare = Labelled("x", Node("top", "ONLY_MINE", (Node("slot", "SECRET", (), (0, 1)),)))
    for _ in range(20):
        released = repr(mechanism.count_trees([[it] for it in RECORDS * 15] + [[rare] * 500], plan, None))
        assert "PLAY_MUSIC" in released
        assert "ONLY_MINE" not in released
        assert "SECRET" not in released


def test_4_the_threshold_follows_from_delta():
    threshold = histograms.threshold(4, 1e-7)
    assert histograms.MOST_KEYS * stats.norm.sf(threshold - 1, scale=4) == pytest.approx(1e-7)
    assert histograms.threshold(*grammar.selection(noise_for(Settings(3), 30_000, "cpu"), "labels")) < 45


def test_4_every_accounted_count_is_drawn_once_with_its_own_noise(monkeypatch, run):
    drawn = []
    for name in ("count", "select"):
        real = getattr(histograms, name)
        spy = lambda *it, real=real, name=name: drawn.append(it[3 if name == "count" else 1]) or real(*it)  # noqa: E731
        monkeypatch.setattr(histograms, name, spy)
    assert sorted(Released.load(run().model).noise.counts.values()) == sorted(drawn)


def test_4_a_public_schema_has_its_zeros_noised_too():
    schema = {edge for record in RECORDS for edge in grammar.edges_of(record.tree)} | {("", "top:UNUSED")}
    plan = noise_for(Settings(1, has_schema=True), 600, "cpu")
    fits = [mechanism.count_trees([[it] for it in RECORDS * 15], plan, schema) for _ in range(200)]
    assert 0 < sum("top:UNUSED" in fit.roots for fit in fits) < 60
    assert not any(fit.trees for fit in fits)


def test_5_the_size_is_noised_and_nothing_divides_by_the_batch(network):
    sizes = [mechanism.census({"record": 5000}, "record", 0.1)[0] for _ in range(3000)]
    assert np.std(sizes) == pytest.approx(10 * 2**0.5, rel=0.15)
    words = mechanism.Words(list(range(len(network.vocabulary))))
    sums = [
        mechanism.trainer(units, network, "utterances", Settings(3), Noise(1, 1, 0, {}, 0), words, 1).noised_sum()
        for units in ([RECORDS[:1]], [RECORDS[:1]] * 3)
    ]
    assert torch.allclose(3 * flat(sums[0]), flat(sums[1]), atol=1e-5)


def test_6_a_user_adds_one_record_to_a_step_and_one_length_to_a_count():
    write_table("logs.tsv", [("Ann", 1, "a"), ("ann ", 2, "b"), ("Bo", 2, "c")], ("User ID", "dialogue_id", "text"))
    assert [len(unit) for unit in Intake("logs.tsv").units().values()] == [2, 1]
    assert [len(unit) for unit in Intake("logs.tsv", "dialogue").units().values()] == [1, 2]
    assert len(training.poisson_sample([list(range(100))], 1)) == 1
    assert math.hypot(*histograms.clipped_sum([{"a": 100, "b": 7}], 2.5).values()) == pytest.approx(2.5)


def test_6_a_secret_that_one_user_repeats_does_not_come_out(monkeypatch):
    replay_noise(monkeypatch)
    secret = "my locker code is walrus pickle"
    rows = [(number, text) for number, (text, _) in enumerate(utterances(200))] + [("one", secret)] * 100
    write_table("logs.tsv", rows, ("user_id", "text"))

    def leaks(output, **options):
        result = chinwag.private.synthesize(
            "logs.tsv", 8, 40, output, steps=14, batch_size=40, top_k=5, seed=0, **options
        )
        return result.unit, sum("locker" in it.turns[0].text for it in result.conversations)

    assert leaks("users.jsonl") == ("user", 0)
    # The control: with the record as the unit, the same secret is a third of the data.
    assert leaks("records.jsonl", unit="record")[1] > 0


def test_7_no_seed_replays_the_noise(network):
    def draw():
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        return noise.gaussian(50_000, 3), training.poisson_sample([[n] for n in range(200)], 0.5)

    (first, first_batch), (second, second_batch) = draw(), draw()
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    assert first_batch != second_batch
    assert stats.kstest(first / 3, "norm").pvalue > 1e-6


def test_8_nothing_printed_or_stored_holds_a_row_or_an_exact_count(tiny_model):
    write_table("logs.tsv", [*utterances(1234), ("zebrafish", "[IN:BROKEN zebrafish"), ("zebrafish", "a", "b")])
    Path("loud.py").write_text(
        "import ctypes, logging, sys\nout = sys.stdout\n"
        "def parse(text):\n"
        "    print(text); out.write(text); ctypes.CDLL(None).puts(text.encode()); logging.error(text)\n"
        "    if 'zebra' in text: raise ValueError(text)\n"
        "    return text.split()[0]\n"
    )
    options = ["--model", tiny_model, "--steps", 2, "--parser", "loud:parse"]
    done = cli("private", "synthesize", "logs.tsv", "--epsilon", 3, "-n", 2, "-o", "out.jsonl", *options)
    assert (done.returncode, done.stdout) == (0, "")
    said = done.stderr.replace(str(Path.cwd()), "")
    assert not any(word in said for word in ("timer", "zebra", "1234", "1,234", "loss", "bad row"))
    assert "The protected unit is the record" in done.stderr
    written = [path for path in Path().rglob("*") if path.is_file() and path.name not in ("logs.tsv", "loud.py")]
    assert not any(b"zebra" in path.read_bytes() for path in written if "pycache" not in str(path))


def test_8_a_bad_row_changes_no_message(run, caplog):
    write_table("worse.tsv", [("\0", "[IN:"), *utterances(600), ('"open', "x", "y")])
    heard = []
    for name in ("logs", "worse"):
        with caplog.at_level(logging.DEBUG, "chinwag"):
            caplog.clear()
            run(f"{name}.jsonl", f"{name}.tsv")
            said = [record.getMessage() for record in caplog.records if record.name.endswith("synthesis")]
            heard.append([message.replace(f"{name}.model", "") for message in said])
    assert heard[0] == heard[1] != []


def test_9_a_stopped_run_is_paid_for_once_and_repeats_no_step(run, monkeypatch):
    taken, step = [], training.Trainer.step

    def stumbling(self, number, steps):
        taken.append(number)
        if len(taken) == 14:
            assert ledger.accounts()[0].epsilon == 3
            raise KeyboardInterrupt
        step(self, number, steps)

    monkeypatch.setattr(training.Trainer, "step", stumbling)
    with pytest.raises(KeyboardInterrupt):
        run(steps=20, batch_size=4)
    assert not Path("out.jsonl").exists()
    shutil.copytree("out.model", "copy.model")
    run(steps=20, batch_size=4, overwrite=True)
    assert taken[14:] == list(range(10, 20))
    # A copy of the checkpoint must not buy the last ten steps again.
    run("copy.jsonl", steps=20, batch_size=4)
    assert len(taken) == 24
    assert [(it.runs, it.epsilon) for it in ledger.accounts()] == [(1, 3)]


def test_9_nothing_is_released_if_the_ledger_cannot_be_written(run, monkeypatch):
    charge = ledger.charge

    def only_the_first(datasets, epsilon, delta, unit, run=None):
        if run:
            raise OSError("disk full")
        return charge(datasets, epsilon, delta, unit)

    monkeypatch.setattr(synthesis.ledger, "charge", only_the_first)
    with pytest.raises(OSError, match="disk full"):
        run()
    assert {path.name for path in Path().iterdir()} == {"logs.tsv", "ledger"}


def test_10_runs_add_up_and_stop_at_the_cap_while_sampling_is_free(run):
    shutil.copy("logs.tsv", "more.tsv")
    run("a.jsonl", cap=7)
    result = run("b.jsonl", ["more.tsv", "./logs.tsv"])
    assert "ε = 6, δ = 2e-06 over 2 runs" in result.statement == Path("b.privacy.md").read_text()
    with pytest.raises(InputError, match="no room for 3 more"):
        run("c.jsonl")
    with pytest.raises(InputError, match="was paid for"):
        run("a.jsonl", epsilon=1)
    assert chinwag.private.sample("a.model", 5, "d.jsonl").count == 5
    assert [account.epsilon for account in chinwag.private.budget()] == [6, 3]
    run("e.jsonl", dataset="another name")
    assert chinwag.private.budget("another name")[0].epsilon == 3


def test_11_an_empty_batch_is_a_step_of_noise_on_every_weight(network):
    trainer = mechanism.trainer([], network, "utterances", Settings(3), Noise(0.5, 1, 2.0, {}, 0), mechanism.Words(), 1)
    noised = flat(trainer.noised_sum())
    assert (noised != 0).all()
    assert float(noised.std()) == pytest.approx(2, rel=0.02)
    before = flat([layer.weight.detach() for layer in network.trained_layers().values()])
    trainer.step(0, 10)
    assert (before != flat([layer.weight for layer in network.trained_layers().values()])).all()


def test_12_a_record_that_gives_nan_is_dropped_alone(network):
    rivals, batch = draw_rivals(network, []), scripts(network, RECORDS)
    clean = summed(network, batch, rivals)
    [[poison]] = network.tokens(["~"])
    embeddings = network.body.get_input_embeddings()
    embeddings.weight = torch.nn.Parameter(embeddings.weight.index_fill(0, torch.tensor(poison), torch.nan), False)
    poisoned = summed(network, scripts(network, [Labelled("a~b")]) + batch, rivals)
    assert (poisoned - clean).norm() < 1e-3


def test_12_duplicates_stay_and_no_row_bears_on_another():
    good = ["u1,café", "u2,café", 'u3,"two\nu9, lines"']
    bad = [b'u4,"never closed', b"u5,\xe9\xe9", b"u6", b",no user", b"u7,a,b"]
    found = []
    for lines in ([], bad):
        Path("logs.csv").write_bytes(b"\n".join([b"user_id,text", *lines, *(line.encode() for line in good)]))
        found.append(dict(Intake("logs.csv").units()))
    assert found[0] == found[1]
    assert [unit[0].text for unit in found[0].values()] == ["café", "café", "two u9, lines"]


@pytest.mark.parametrize(
    ("right", "delta", "expected"), [(75, 0, 0.702), (100, 0, 3.493), (75, 1e-5, 0.699), (100, 1e-5, 3.465), (50, 0, 0)]
)
def test_the_audits_bound(right, delta, expected):
    assert lower_bound(1000, 100, right, delta) == pytest.approx(expected, abs=1e-3)


def test_the_audit_catches_training_whose_noise_is_missing(tiny_model, monkeypatch):
    replay_noise(monkeypatch)
    honest = chinwag.private.audit(1, canaries=200, model=tiny_model)
    assert honest.private.lower_bound < honest.control.lower_bound
    monkeypatch.setattr(noise, "gaussian", lambda count, deviation: np.zeros(count))
    assert chinwag.private.audit(0.1, canaries=200, model=tiny_model).refuted
    with pytest.raises(InputError, match="cannot refute 8"):
        chinwag.private.audit(8)


def test_without_noise_nothing_claims_to_be_private(run):
    result = run(epsilon=math.inf)
    assert "NOT PRIVATE" in result.statement
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["meta"]["privacy"] == "none"
    assert not Released.load(result.model).settings.is_private
    assert ledger.accounts()[0].epsilon == math.inf
