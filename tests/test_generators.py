import csv
import json
import math
import shutil
import subprocess
import sys
import zipfile
from itertools import product
from pathlib import Path
from statistics import mean

import pytest
import torch

from chinwag import InputError, slots
from chinwag.formats.labelled import read_rows
from chinwag.formats.source import Source
from chinwag.slots.generators import generator
from chinwag.slots.generators.lexicon import END, Lexicon, Planner, delexicalise
from chinwag.slots.generators.networks import SCLSTM, Seq2Seq
from chinwag.slots.generators.overlap import bleu, nist
from chinwag.slots.generators.search import beam_search
from tests.conftest import CORPORA, cli, needs_corpora

NAMES = "Acorn Birch Cedar Dock Elm Fern Gorse Hazel Ivy Juniper Kelp Larch".split()
AREAS = {"riverside": "by the river", "city centre": "in town"}


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def write_corpus(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("mr", "ref"), *rows])
    return path


def pubs():
    """Two in three texts leave out the area that their meaning has."""
    for name, food, area in product(NAMES, ("French", "Indian"), AREAS):
        mr, start = f"name[{name}], food[{food}]", f"{name} serves {food} food"
        yield mr, f"{start}."
        yield mr, f"{start}."
        yield f"{mr}, area[{area}]", f"{start} {AREAS[area]}."
        yield f"{mr}, area[{area}]", f"{start}."
        yield f"{mr}, area[{area}]", f"{start}."


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "pubs.csv", pubs())


@pytest.fixture(scope="module")
def tgen(corpus):
    slots.train(corpus, corpus.parent / "tgen", epochs=30)
    return corpus.parent / "tgen"


def say(model, *meanings, **options):
    Path("meanings.txt").write_text("\n".join(meanings), "utf-8")
    return slots.say(model, "meanings.txt", **options)


def test_the_reranker_restores_what_noise_taught_the_decoder_to_omit(tgen):
    mr = "name[The Olive Tree], food[Indian], area[riverside]"
    assert say(tgen, mr, rerank=False)[0].text == "The Olive Tree serves Indian food."
    [said] = say(tgen, mr)
    assert (said.text, said.doubts) == ("The Olive Tree serves Indian food by the river.", [])


def test_a_doubted_text_is_searched_for_again_with_a_wider_beam(tgen, monkeypatch):
    # In this corpus an omission is too common to be doubted by default.
    monkeypatch.setattr("chinwag.slots.generators.reranking._DOUBT", 0.5)
    mr = "name[Oak], food[French], area[city centre]"
    assert say(tgen, mr, beam=1, rerank=False)[0].doubts == ["area[city centre]"]
    assert say(tgen, mr, beam=1)[0].text == "Oak serves French food in town."


def test_a_text_that_cannot_say_its_meaning_is_flagged(tgen, caplog):
    [said] = say(tgen, "area[riverside]")
    assert "name[]" in said.doubts
    assert "⟦" not in said.text
    assert "1 of 1 texts may not match" in caplog.text


@pytest.mark.parametrize("system", ["seq2seq", "sclstm"])
def test_the_other_systems_learn_too(corpus, system):
    slots.train(corpus, "model", system=system, epochs=20)
    said = say("model", "name[Oak], food[Indian]", "food[French], name[Yew]")
    assert [each.text for each in said] == ["Oak serves Indian food.", "Yew serves French food."]


@pytest.mark.parametrize(
    ("mr", "unseen"),
    [
        ("name[Oak], food[Thai]", r"food\[Thai\]"),
        ("name[Oak], near[Yew]", r"near\[Yew\]"),
        ("name[Oak], name[Yew]", r"name\[Yew\] as name number 2"),
        ("confirm(name[Oak])", "the act confirm"),
    ],
)
def test_what_the_generator_never_saw_is_refused(tgen, mr, unseen):
    with pytest.raises(InputError, match=f"meanings.txt, line 2: the generator never saw {unseen}"):
        say(tgen, "name[Oak], food[French]", mr, output="said.txt")
    assert not Path("said.txt").exists()


def test_unseen_meanings_can_be_left_empty(tgen):
    said = say(tgen, "name[Oak], food[Thai]", "name[Oak], food[French]", output="said.txt", skip_unseen=True)
    assert Path("said.txt").read_text() == "\nOak serves French food.\n"
    assert [each.doubts for each in said] == [["food[Thai]"], []]


def test_a_slot_can_be_copied_on_request(corpus):
    assert slots.train(corpus, "model", system="seq2seq", epochs=10, copy=["food"]).copied == ["food", "name"]
    assert say("model", "name[Oak], food[Fast food]")[0].text == "Oak serves Fast food."


def test_say_writes_a_line_for_each_distinct_meaning(tgen):
    one, two = "name[Oak], food[French]", "name[Yew], food[Indian]"
    write_corpus("test.csv", [(two, "a"), (one, "b"), (two, "c")])
    assert cli("slots", "say", tgen, "test.csv").stdout == "Yew serves Indian food.\nOak serves French food.\n"


def test_a_seed_repeats_a_run_and_an_earlier_model_is_replaced(corpus):
    weights = []
    for seed in (1, 2, 1):
        slots.train(corpus, "model", epochs=1, seed=seed)
        weights.append(Path("model/weights.safetensors").read_bytes())
    assert weights[0] == weights[2] != weights[1]


def test_an_interrupted_run_leaves_the_earlier_model(corpus, tgen, monkeypatch):
    def save_half(self, folder):
        (folder / generator.WEIGHTS).write_text("half")
        raise KeyboardInterrupt

    shutil.copytree(tgen, "model")
    monkeypatch.setattr(generator.Generator, "save", save_half)
    with pytest.raises(KeyboardInterrupt):
        slots.train(corpus, "model", epochs=1)
    assert list(Path().iterdir()) == [Path("model")]
    assert say("model", "name[Oak], food[French]")[0].text == "Oak serves French food."


def test_inputs_are_never_overwritten(corpus, tgen):
    for output in (corpus, corpus.parent):
        with pytest.raises(InputError, match="Name a new folder"):
            slots.train(corpus, output)
    for output in (corpus, tgen / "generator.json"):
        with pytest.raises(InputError, match="already an input"):
            slots.say(tgen, corpus, output)


def test_bad_training_input_is_explained(corpus):
    with pytest.raises(InputError, match=r"gap.csv, row \d: the text is empty"):
        slots.train(write_corpus("gap.csv", [("name[A]", "A."), ("name[B]", "")]), "model")
    with pytest.raises(InputError, match="no such slot"):
        slots.train(corpus, "model", copy=["colour"])
    with pytest.raises(InputError, match="no system 'gpt'"):
        slots.train(corpus, "model", system="gpt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("generator.json", '{"format": 2}', "later release"),
        ("generator.json", "{", "damaged"),
        ("weights.safetensors", "junk", "damaged"),
    ],
)
def test_a_bad_folder_is_explained(tgen, name, content, message):
    shutil.copytree(tgen, "model")
    Path("model", name).write_text(content)
    with pytest.raises(InputError, match=message):
        say("model", "name[Oak]")


@pytest.mark.parametrize("system", ["tgen", "sclstm"])
def test_a_stored_generator_of_format_1_still_speaks(system):
    """Trained on `pubs`, with the weights rounded so that they pack small."""
    with zipfile.ZipFile(Path(__file__).parent / "stored" / "generators-v1.zip") as archive:
        archive.extractall()
    assert say(system, "name[Oak], food[Indian]")[0].text == "Oak serves Indian food."
    if system == "tgen":
        assert say(system, "name[Yew], food[French], area[riverside]")[0].text == "Yew serves French food by the river."


def test_lines_of_text_are_not_written_under_a_table_s_ending(tgen):
    with pytest.raises(InputError, match=r"Name a \.txt"):
        say(tgen, "name[Oak], food[French]", output="said.csv.gz")


def test_the_data_decides_what_is_copied_reworded_or_a_list():
    examples = [((("name", name), ("on", "PC, Mac")), f"{name} is on Mac and PC") for name in NAMES]
    examples += [((("name", "dontcare"), ("on", "PC")), "any PC game")] * 5
    planner = Planner.learn(examples)
    assert planner == Planner(copied=["name"], reworded=["dontcare"], lists=["on"])
    plan = planner.plan((("name", "A"), ("on", "PC, Mac"), ("name", "B"), ("on", "PC")))
    assert plan.features == ("⟦name 1⟧", "on[Mac]", "on[PC]", "⟦name 2⟧", "on[PC]")


def test_a_text_survives_being_numbered_and_takes_new_values():
    planner = Planner(["name", "near"], [], [])
    plan = planner.plan((("name", "Rouge"), ("near", "The Café Rouge")))
    tokens = delexicalise("Near cafe  rouge is the Rouge. It's non-smoking (£20-25).", plan)
    lexicon = Lexicon.learn(planner, [plan], [tokens])
    other = planner.plan((("name", "The Mill"), ("near", r"iCafé \1")))
    assert lexicon.write(lexicon.number_text(tokens), other) == r"Near iCafé \1 is The Mill. It's non-smoking (£20-25)."


@pytest.mark.parametrize("kind", [Seq2Seq, SCLSTM])
def test_beam_search_scores_a_text_as_the_whole_network_does(kind):
    torch.manual_seed(0)
    lexicon = Lexicon(Planner([], [], []), ["a[]", "b[]", "c[]"], ["", "", " x", " y"], False, 12, {})
    decoder = kind(3, 4).eval()
    meanings = [(1,), (1, 2, 3)]
    for meaning, beam in zip(meanings, beam_search(decoder, lexicon, meanings, 6), strict=True):
        assert len({tuple(candidate.words) for candidate in beam}) == 6
        for words, log_probability in beam:
            outputs, _ = decoder.advance(decoder.start(torch.tensor([meaning])), torch.tensor([[END, *words]]))
            each = decoder.choose_word(outputs[0]).log_softmax(1)[range(len(words) + 1), [*words, END]]
            assert each.sum().item() == pytest.approx(log_probability, abs=1e-4)


def test_bleu_and_nist_by_hand():
    # Each word is one of six, and "b" after "a" tells nothing. Two thirds of the mean length halves the score.
    assert nist(["A b"], [["a b c", "d e f"]]) == pytest.approx(math.log2(6) / 2)
    references = [["a b c d e.", "x"], ["a b c d"]]
    assert bleu(["A b c d", "a b c d"], references) == pytest.approx(100 * math.exp(1 - 10 / 8))
    assert bleu(["", ""], references) == nist(["", ""], references) == 0


def test_score_counts_slot_errors_and_needs_no_torch():
    cotto, aromi = "name[Cotto], eatType[pub], area[riverside]", "name[Aromi], food[French]"
    write_corpus("test.csv", [(cotto, "Cotto is a pub."), (cotto, "A pub."), (aromi, "Aromi serves Indian food.")])
    Path("said.txt").write_text("Cotto is a pub.\nAromi serves Indian food.\n")
    program = "import sys; sys.modules['torch'] = None; from chinwag.cli import main; main()"
    command = [sys.executable, "-c", program, "slots", "score", "said.txt", "test.csv", "--json"]
    scores = json.loads(subprocess.check_output(command))
    expected = {"bleu": 100, "ser": 40, "added": 0, "missing": 1, "wrong": 1, "slots": 5, "vocabulary": 8}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_score_does_not_guess_at_references():
    Path("said.txt").write_text("One.\nTwo.\n")
    Path("meanings.txt").write_text("name[A]\nname[B]\n")
    assert slots.score("said.txt", "meanings.txt", domain=None).bleu is None
    with pytest.raises(InputError, match="no reference"):
        slots.score("said.txt", write_corpus("test.csv", [("name[A]", "One."), ("name[B]", "")]), domain=None)


@needs_corpora
def test_bleu_and_nist_match_the_published_figures():
    references = {}
    for row in read_rows(CORPORA / "e2e_original/testset_w_refs.csv.gz"):
        references.setdefault(row.mr, []).append(row.text)
    files = CORPORA.glob("e2e_cleaning_outputs/train-orig_test-orig/tgen-minus.*")
    runs = [[line for _, line in Source(file).lines()] for file in files]
    assert mean(bleu(run, list(references.values())) for run in runs) == pytest.approx(63.37, abs=0.005)
    assert mean(nist(run, list(references.values())) for run in runs) == pytest.approx(7.7188, abs=0.00005)
