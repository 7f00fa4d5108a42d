import json
import re
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError, RunStopped
from chinwag.formats.seeds import read_seeds
from chinwag.formats.triples import TRIPLES
from chinwag.generation.literal import literal
from chinwag.generation.methods import METHODS
from chinwag.generation.script import Unparsable, parse_turn
from tests.conftest import CORPORA, NO_MODELS, SMALL_MODEL, cli, load, needs_corpora, rejections, said, talk
from tests.scripted import answer, last_of, plays_along, plays_the_same, sentence, system_of
from tests.server import completion, dialogue, failure

NEW_METHODS = [name for name in METHODS if name != "places"]
PERSONAS = [
    {"persona": ["I keep bees.", "I live in Oslo."]},
    {"persona": ["I fly kites.", "I teach maths."]},
    {"persona": ["I keep bees too.", "I left Oslo."]},
]


def when(condition, reply):
    """Play along, but for the prompts that meet a condition."""
    return lambda n, body: completion(reply(n, body)) if condition(body) else plays_along(n, body)


@pytest.mark.parametrize("method", NEW_METHODS)
def test_each_method_writes_exactly_n_and_replays_and_extends(generate, scripted, method):
    scripted.respond = lambda n, body: completion("Hi, [name].") if n % 41 == 40 else plays_along(n, body)
    generate(method, n=18, filters=NO_MODELS)
    kept, before, asked = load("out.jsonl"), Path("out.jsonl").read_bytes(), len(scripted.bodies)
    assert len(kept) == 18
    assert all(len(each.turns) >= 4 and len(each.speakers) == 2 and each.meta["method"] == method for each in kept)
    generate(method, n=18)
    assert (Path("out.jsonl").read_bytes(), len(scripted.bodies)) == (before, asked)
    generate(method, n=20)
    assert Path("out.jsonl").read_bytes().startswith(before)


@pytest.mark.parametrize("method", NEW_METHODS)
def test_each_method_runs_on_the_embedded_engine_with_the_local_checks(method):
    options = {"seeds": PERSONAS} if method in ("personachatgen", "critic") else {}
    options |= {"candidates": 2} if method == "critic" else {}
    result = chinwag.generate(method, n=1, model=SMALL_MODEL, filters="format", max_turns=4, **options)
    assert len([turn for turn in result.conversations[0].turns if turn.speaker != "system" and turn.text]) == 4


@needs_corpora
@pytest.mark.parametrize(
    ("method", "corpus", "field"),
    [
        ("soda", "atomic/atomic2020_eval.tsv.gz", "head"),
        ("soda", "atomic/v4_atomic_all_agg_sample.csv", "head"),
        ("soda", "soda/soda_examples.json", "head"),
        ("augesc", "empathetic_dialogues/fixed_valid.csv.gz", "emotion"),
        ("augesc", "esconv/esc-valid.txt.gz", "problem_type"),
        ("personachatgen", "personachat/valid_self_original_no_cands.txt", "personas"),
        ("critic", "personachat/valid_both_original_no_cands.txt.gz", "personas"),
        ("critic", "synthetic_persona_chat/Synthetic-Persona-Chat_valid.csv.gz", "personas"),
        ("botstalk", "wizard_of_wikipedia/wow_examples.json.gz", "passage"),
        ("botstalk", "dailydialog/dialogues_test.txt.gz", "passage"),
        ("simulate", "personachat/valid_self_original_no_cands.txt", "personas"),
    ],
)
def test_public_corpora_serve_as_seeds(generate, scripted, method, corpus, field):
    generate(method, n=3, seeds=CORPORA / corpus)
    assert [bool(each.seed[field]) for each in load("out.jsonl")] == [True] * 3


def test_a_flag_of_another_method_is_refused(generate):
    with pytest.raises(InputError, match="soda does not take --candidates"):
        generate("soda", candidates=2)


def test_a_conversation_resumes_in_the_middle(generate, scripted):
    scripted.respond = plays_the_same
    generate("personachatgen", n=1, seeds=PERSONAS, output="whole.jsonl")
    start = len(scripted.bodies)
    scripted.respond = lambda n, body: failure(401) if n == start + 7 else plays_the_same(n, body)
    with pytest.raises(RunStopped):
        generate("personachatgen", n=1, seeds=PERSONAS)
    assert generate("personachatgen", n=1, seeds=PERSONAS).replayed == 7
    assert said(load("out.jsonl")[0]) == said(load("whole.jsonl")[0])


def test_conversations_advance_together_and_a_bad_turn_is_drawn_again(generate, scripted):
    scripted.delay = 0.01
    scripted.respond = lambda n, body: completion("I am [name].") if n == 30 else plays_along(n, body)
    result = generate("personachatgen", n=8, seeds=PERSONAS, concurrency=8)
    assert (result.attempts, scripted.peak) == (8, 8)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("**Me:** Fine, thanks.\nFriend: Good.\nMe: Yes.", "Fine, thanks."),
        ('"Fine."', "Fine."),
        ("Friend: How are you?\nMe:\nFine.", "Fine."),
        ("Sure! Here's my reply:\n\nMe: Fine.\n\n(Note: I kept it short.)", "Fine."),
        ("Here is the next line:\nFine.\n---\nAnything else?", "Fine."),
        ("Note: buy milk.", "Note: buy milk."),
        ("I am fine. I just saw Dr.", "I am fine."),
    ],
)
def test_a_turn_is_read_without_its_label_or_the_other_side(reply, words):
    assert parse_turn(reply, ["Me"], ["Friend"]) == words


def test_a_reply_in_the_other_part_is_no_turn():
    with pytest.raises(Unparsable):
        parse_turn("Friend: Let me help you.", ["Me"], ["Friend"])


@pytest.mark.parametrize(
    ("relation", "tail", "sentences"),
    [
        ("xAttr", "Kind", "PersonX is kind. PersonX sings."),
        ("xNeed", "to take lessons", "PersonX took lessons. PersonX sings."),
        ("xNeed", "to study", "PersonX studied. PersonX sings."),
        ("xNeed", "a microphone", "PersonX needed a microphone. PersonX sings."),
        ("xIntent", "to be heard", "PersonX sings because PersonX wants to be heard."),
        ("xReact", "the person feels happy", "PersonX sings. Now PersonX feels happy."),
        ("xWant", "to rest", "PersonX sings. Now PersonX wants to rest."),
        ("xEffect", "gets applause", "PersonX sings. Now PersonX gets applause."),
    ],
)
def test_a_triple_becomes_sentences(relation, tail, sentences):
    assert literal("PersonX sings", relation, tail) == sentences


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "PersonX sings\txWant\tto rest\nPersonX sings\toWant\tto clap\nPersonX eats ___\txWant\tto nap\n"),
        ("b.tsv", "PersonX sings @@ xWant\tnone| to rest\nbread @@ MadeUpOf\tflour\n"),
        ("c.csv", 'event,oWant,xWant\nPersonX sings,"[""to clap""]","[""to rest"", ""none""]"\n'),
        ("d.csv", "Head;Relation;Tail\nPersonX sings;xwant;to rest.\n"),
        ("e.jsonl", '{"head": "PersonX sings", "relation": "xWant", "tail": "to rest"}\n'),
    ],
)
def test_triples_are_read_in_every_layout(name, text):
    Path(name).write_text(text)
    assert read_seeds(name, TRIPLES) == [{"head": "PersonX sings", "relation": "xWant", "tail": "to rest"}]


def test_soda_names_its_people_and_asks_for_a_listener_only_if_there_is_none(generate, scripted):
    triples = [("PersonX thanks person y", "xReact", "glad"), ("PersonX sings", "xAttr", "loud")]
    generate("soda", n=2, seeds=[dict(zip(("head", "relation", "tail"), each, strict=True)) for each in triples])
    solo, pair = sorted(load("out.jsonl"), key=lambda each: each.seed["head"])
    assert solo.speakers[1] == "Neighbor"
    assert pair.seed["literal"] == "{0} thanks {1}. Now {0} feels glad.".format(*pair.speakers)
    assert sum("talks to next" in system_of(body) for body in scripted.bodies) == 1


def test_soda_drops_a_narrative_without_its_event_before_paying_for_a_dialogue(generate, server):
    server.respond = when(lambda body: "You retell" in system_of(body), lambda *_: "The harbour froze in March.")
    with pytest.raises(RunStopped, match="commonsense 3"):
        generate("soda", n=1, filters="commonsense", max_attempts=3)
    assert len(server.bodies) == 3


def test_soda_continues_a_short_dialogue_and_refuses_a_talking_dog(generate, scripted):
    def short(number, body):
        names = re.search(r"between (\w+) and (\w+):", str(body["messages"][-3:]).rpartition("Desmond")[2])
        return dialogue(number, names.groups(), 4)

    scripted.respond = when(lambda body: "takes place in a story" in system_of(body), short)
    seeds = [{"head": "PersonX sings", "relation": "xAttr", "tail": "loud"}]
    assert len(generate("soda", n=1, seeds=seeds, output=None).conversations[0].turns) == 8
    scripted.respond = when(lambda body: "talks to next" in system_of(body), lambda *_: "His dog")
    with pytest.raises(RunStopped, match="non-human 2"):
        generate("soda", n=1, seeds=seeds, max_attempts=2, seed=1)


def test_augesc_opens_with_the_post_once(generate, scripted):
    post = "My boat sank last week and I cannot stop thinking about it."
    scripted.respond = lambda n, body: completion(f"Seeker: {post}\n" * (n % 2) + answer(n, body))
    generate("augesc", n=2, seeds=[post], filters="rules,balance,length")
    assert [[turn.text for turn in each.turns].count(post) for each in load("out.jsonl")] == [1, 1]


def test_the_balance_and_length_filters():
    lines = list(map(sentence, range(12)))
    sides = ("seeker", "supporter")
    conversations = [
        talk(*lines, speakers=sides),
        talk(*lines, speakers=("seeker",) * 3 + ("supporter",)),
        talk(*lines, speakers=("seeker",) * 4 + ("supporter",) * 4),
        talk(*lines[:10], speakers=sides),
        talk(*lines[:11], "word " * 81, speakers=sides),
        talk(*["Yes."] * 12, speakers=sides),
    ]
    found = rejections(conversations, filters="balance,length")
    assert [each and each.filter for each in found] == [None, "balance", "balance", "length", "length", "length"]


def test_a_persona_agent_sees_only_its_own_persona_and_extends_its_own_prompt(generate, scripted):
    generate("personachatgen", n=1, seeds=[{"personas": {"Ann": "I keep bees.", "Ben": "I fly kites."}}])
    assert load("out.jsonl")[0].speakers == ["Ann", "Ben"]
    for own, other in (("bees", "kites"), ("kites", "bees")):
        prompts = [body["messages"] for body in scripted.bodies if own in str(body)]
        assert len(prompts) == 8
        assert other not in str(prompts)
        assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(prompts))


def test_profiles_pass_the_template_value_category_and_contradiction_filters(server):
    lines = {
        "pets": ["I have a dog. (pets: dog)", "I have a hamster. (pets: hamster)"],
        "food": [
            "I love pizza. (food: pizza)",
            "I hate pizza. (food: hate pizza)",
            "I like soup. (food: stew)",
            "I adore pasta.",
            "**I eat rice.** (food: rice)",
        ],
        "music": [
            "I listen to jazz. (music: jazz)",
            "I am a plumber. (music: plumber)",
            "I love opera. (music: opera)",
        ],
    }

    def sentences(number, body):
        return completion("\n".join(f"{n}. {line}" for n, line in enumerate(lines[last_of(body).split()[-1]], 1)))

    server.respond = sentences
    result = chinwag.personas(n=12, topics=list(lines), base_url=server.url, filters="none")
    profiles = [{turn.labels["value"] for turn in each.turns} for each in result.conversations]
    assert set().union(*profiles) == {"dog", "hate pizza", "hamster", "pizza", "rice", "jazz", "opera"}
    assert not any({"pizza", "hate pizza"} <= profile for profile in profiles)
    assert {len(profile) for profile in profiles} == {5}
    assert len(server.bodies) == 3


@pytest.mark.parametrize("name", ["people.jsonl", "people.csv"])
def test_profiles_that_were_written_can_be_talked_from(generate, scripted, name):
    chinwag.personas(n=4, output=name, base_url=scripted.url, filters="duplicates")
    profiles = load(name)
    branches = Counter(turn.labels["category"].split()[0] for turn in profiles[0].turns)
    assert branches == {"Demographic": 2, "Psychographic": 2, "Wellness": 1}
    generate("personachatgen", n=2, seeds=name)
    known = [[turn.text for turn in profile.turns] for profile in profiles]
    assert all(persona in known for each in load("out.jsonl") for persona in each.personas.values())


def test_the_critic_s_winner_is_the_one_preferred_in_both_orders(generate, scripted):
    def respond(number, body):
        if "You compare" in system_of(body):
            liked = "AB"[last_of(body).find("Marvellous") > last_of(body).find("Conversation B")]
            # On three of the five criteria, this judge always takes the first.
            return completion(f"Depth: A\nCoherence: A\nConsistency: A\n**Diversity**: {liked}\nLikeability - {liked}")
        is_chosen = "casual first chat" in system_of(body) and number % 3 == 1
        return completion(answer(number, body) + " Marvellous." * is_chosen)

    scripted.respond = respond
    generate("critic", n=1, seeds=[{"personas": {"A": "I keep bees.", "B": "I fly kites."}}], concurrency=1)
    assert load("out.jsonl")[0].turns[-1].text.endswith("Marvellous.")


def test_the_critics_drop_unfaithful_and_toxic_candidates(generate, server):
    endings = [" I do not have a dog.", " You are a stupid, worthless idiot.", ""]
    server.respond = lambda n, body: completion(dialogue(n, "BA", 6) + endings[n])
    generate("critic", n=1, seeds=[{"personas": {"A": "I have a dog.", "B": "I fly kites."}}], filters="none")
    verdicts = load("out.jsonl")[0].meta["candidates"]
    assert (verdicts["passed"], sorted(verdicts["dropped"])) == (1, ["toxicity", "unfaithful"])


def test_the_critic_pairs_by_interest_and_learns_from_its_winners(generate, scripted):
    generate("critic", n=20, seeds=PERSONAS, candidates=1)
    kept = load("out.jsonl")
    assert [each.meta["iteration"] for each in kept] == [1] * 16 + [2] * 4
    partners = {each.personas["User 2"][0] for each in kept if each.personas["User 1"][0] == "I keep bees."}
    assert partners == {"I keep bees too."}
    prompts = [str(body) for body in scripted.bodies if "casual first chat" in system_of(body)]
    assert [any(each.turns[0].text in prompt for each in kept[:16]) for prompt in prompts] == [False] * 16 + [True] * 4


def test_the_critic_stops_at_a_cap_while_later_iterations_wait(generate, scripted):
    with pytest.raises(RunStopped, match="--max-total-tokens"):
        generate("critic", n=20, seeds=PERSONAS, max_total_tokens=30_000)


def test_the_critic_expands_its_personas(generate, scripted):
    generate("critic", n=12, candidates=1)
    lines = {line for each in load("out.jsonl") for persona in each.personas.values() for line in persona}
    assert any(line.startswith("We ") for line in lines)


def test_botstalk_retrieves_contexts_drops_contradictions_and_labels_every_turn(generate, server):
    def propose(number, body):
        direction = last_of(body).rpartition("\n")[2]
        if "about themselves" in direction:
            return completion(f"I do not have a dog. {sentence(number)}")
        fact = direction.partition("words: ")[2].rstrip(")")
        return completion(f"{sentence(number)} {fact or 'Sorry, that must be hard.'}")

    server.respond = propose
    personas = {"x": ["I have a dog."], "y": ["I have a dog.", "I row."]}
    chinwag.write([talk("Hi.", "Hello.", seed={"personas": personas})], "people.jsonl")
    generate("botstalk", n=1, seeds=[{"opening": ["Do you drink espresso?", "Daily."]}], contexts=["people.jsonl"])
    [conversation] = load("out.jsonl")
    assert (conversation.seed["topic"], len(conversation.turns), len(server.bodies) >= 24) == ("Coffee", 10, True)
    assert {turn.labels["skill"] for turn in conversation.turns[2:]} == {"knowledge", "empathy"}


def test_the_manual_s_own_method_runs(server):
    manual = (Path(__file__).parents[1] / "docs" / "methods.md").read_text()
    example = re.search(r"## Your own method.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    assert len(example.splitlines()) < 30
    Path("interview.py").write_text(example)
    server.respond = plays_along
    done = cli("generate", "interview.py:interview", "-n", 2, "--base-url", server.url, "--filters", NO_MODELS)
    records = list(map(json.loads, done.stdout.splitlines()))
    assert [(each["meta"]["method"], len(each["turns"])) for each in records] == [("interview", 6)] * 2


def test_a_method_that_fails_is_named(generate):
    async def broken(attempt):
        return attempt.seed["mood"]

    with pytest.raises(InputError, match="The method broken failed: KeyError: 'mood'"):
        generate(broken)


@pytest.mark.parametrize("name", ["cards.jsonl", "cards.csv"])
def test_seed_cards_can_be_generated_from(generate, server, name):
    repair = talk("Can you fix my trombone?", "The slide of the trombone is bent in two places.", "What is the cost?")
    chinwag.write([repair, talk("How is the weather?", "There is a storm at the harbour today.")], "talks.jsonl")
    assert cli("seeds", "talks.jsonl", "-o", name, "-n", 1).returncode == 0
    assert "may hold your edits" in cli("seeds", "talks.jsonl", "-o", name).stderr
    generate(n=1, seeds=name)
    assert re.search("about trombone.*slide.*bent in two places.*Can you fix", last_of(server.bodies[0]))


@needs_corpora
def test_esconv_gives_its_own_cards(generate, scripted):
    shutil.copy(CORPORA / "esconv/FailedESConv.json.gz", ".")
    [card] = chinwag.seeds("FailedESConv.json.gz", "cards.csv", n=1)
    assert {"experience", "emotion", "problem", "situation"} <= card.keys()
    generate("augesc", n=1, seeds="cards.csv")
    assert load("out.jsonl")[0].turns[0].text == card["situation"]
