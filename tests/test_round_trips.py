"""What is written reads back, and a parser either understands its input or refuses it."""

import json
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import chinwag
from chinwag import Conversation, Turn
from chinwag.errors import InputError
from chinwag.formats.labelled import read_rows
from chinwag.formats.labelled_output import TableFormat
from chinwag.formats.output import whole_file
from chinwag.formats.source import Source
from chinwag.generation.script import Unparsable, parse_script, parse_turn
from chinwag.meaning import Meaning, MeaningError, notation_of, parse
from chinwag.meaning.nested import MAX_DEPTH
from chinwag.meaning.notations import NOTATIONS
from chinwag.models.responses import Failure, interpret
from chinwag.private.trees import tree_of, written
from tests.conftest import load, said, talk

seeded = settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
fuzzed = settings(seeded, max_examples=150)


def joined(*pieces, least=0, most=8):
    return st.lists(st.sampled_from(pieces), min_size=least, max_size=most).map("".join)


TEXT = joined(*"a '\"=,;\t\n\r\\|:é→😀-", "NA", "```", "---", "B: ")
WORD = joined(*"abZé5", least=1, most=3)
FIELDS = st.dictionaries(WORD, st.none() | st.integers(-9, 9) | TEXT | st.lists(TEXT, max_size=1), max_size=2)
TURNS = st.builds(Turn, TEXT, TEXT, FIELDS, st.none() | TEXT, FIELDS)
RECORDS = st.builds(Conversation, st.lists(TURNS, max_size=3), WORD | st.integers(0, 3), FIELDS, FIELDS, extra=FIELDS)


def chats(text):
    sides = ("user", "assistant")
    return st.lists(
        st.lists(text, min_size=2, max_size=4).map(lambda it: talk(*it, speakers=sides)), min_size=1, max_size=3
    )


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json", "a.csv.zip", "a.tsv", "a.parquet"])
@seeded
@given(st.lists(RECORDS, min_size=1, max_size=2))
def test_any_record_survives(name, conversations):
    chinwag.write(conversations, name)
    assert load(name) == conversations


@pytest.mark.parametrize("format", ["messages", "sharegpt"])
@seeded
@given(chats(TEXT))
def test_chat_formats_keep_any_text(format, conversations):
    chinwag.write(conversations, "a.jsonl", format)
    assert list(map(said, load("a.jsonl"))) == list(map(said, conversations))


@pytest.mark.parametrize("format", ["transcript", "parlai"])
@seeded
@given(chats(joined(*"a '\",\t\n|:é", "```", "---", "B: ").map(lambda middle: f"x{middle}x\nx")))
def test_text_formats_keep_all_but_spaces_at_a_line_end(format, conversations):
    def lines(conversation):
        return [(speaker, [line.rstrip() for line in text.split("\n")]) for speaker, text in said(conversation)]

    chinwag.write(conversations, "a.txt", format)
    assert list(map(lines, load("a.txt"))) == list(map(lines, conversations))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl"])
@seeded
@given(st.lists(st.tuples(WORD.map("name[{}]".format), TEXT), min_size=1, max_size=3))
def test_labelled_rows_survive(name, rows):
    with whole_file(name) as file:
        TableFormat(name).write_rows(file, ["mr", "ref"], rows)
    assert [(row.mr, row.text) for row in read_rows(name, texts=False)] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@seeded
@given(joined(*"aéö →№€’中Ж😀\n\a", "word "))
@example("→")
@example("€word word a№\n")
@example("charset=windows-1252 é")
def test_unicode_is_never_taken_for_windows_1252(encoding, text):
    Path("a.txt").write_bytes(f"topic\n{text}".encode(encoding))
    assert Source("a.txt").whole_text() == f"topic\n{text}"


FACTS = st.lists(st.tuples(WORD, joined(*"ab '.,-é=£5\n").map("x{}x".format)), min_size=1, max_size=3)


@pytest.mark.parametrize(("notation", "act"), [("e2e", ""), ("viggo", "inform"), ("rnnlg", "?request")])
@seeded
@given(FACTS)
@example([("a", "x\nx")])
def test_flat_meanings_survive(notation, act, facts):
    meaning = Meaning.of(facts, act)
    assert parse(NOTATIONS[notation].write(meaning)) == meaning


def bracketed(opening, parts):
    return st.builds(
        lambda name, inner: f"[{opening}:{name} {' '.join(inner)} ]", WORD, st.lists(parts, min_size=1, max_size=3)
    )


SPOKEN = joined("a", "b", "é", least=1, most=3)
TOP = st.recursive(
    bracketed("IN", SPOKEN), lambda act: bracketed("IN", SPOKEN | bracketed("SL", SPOKEN | act)), max_leaves=3
)
STRINGS = joined(*'ab "\\()é', least=1).map(lambda text: json.dumps(text, ensure_ascii=False))
LISPRESS = st.recursive(
    st.sampled_from(["5", "12L", "true", ":start", "^Long"]) | STRINGS,
    lambda inner: st.builds(
        lambda head, children: f"{' '.join([head, *children])})",
        st.sampled_from(["(Yield", "(?=", "#(String", "(^(Event) Empty", "(^(List (Constraint Event)) Nil"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=6,
).map("(do {})".format)


@fuzzed
@given(TOP | LISPRESS)
@example("(do (^(Event) (Nil)))")
@example("(do (#(Date 5)))")
@example('#(String "a")')
def test_nested_meanings_print_as_they_were_written(text):
    assert notation_of(text).write(parse(text)) == text


@seeded
@given(TOP)
def test_a_top_tree_gives_its_meaning_back(meaning):
    text = " ".join(word for word in meaning.split() if word[0] not in "[]")
    assert written(text, tree_of(text, meaning)) == meaning


@seeded
@given(LISPRESS, joined("a ", "b ", "5 ", "12 ", '"', "é"))
def test_a_lispress_tree_gives_its_meaning_back(meaning, text):
    # A string is found in the text without the spaces around it.
    assert written(text, tree_of(text, meaning)).replace(" ", "") == meaning.replace(" ", "")


@pytest.mark.parametrize(("notation", "act"), [("e2e", ""), ("viggo", "inform"), ("rnnlg", "inform")])
@seeded
@given(st.lists(st.tuples(WORD, SPOKEN), min_size=1, max_size=3))
def test_a_flat_tree_keeps_spoken_and_unspoken_facts(notation, act, facts):
    text = " ".join(value for (_, value), is_spoken in zip(facts, cycle([True, False])) if is_spoken)
    again = parse(written(text, tree_of(text, NOTATIONS[notation].write(Meaning.of(facts, act)))))
    assert (again.label, sorted(again.facts)) == (act, sorted(facts))


@settings(seeded, max_examples=250)
@given(
    joined("[IN:A ", "[SL:B ", "[in:c", "]", " ", "a", "[").map("[IN:A {}]".format)
    | joined(*'() a#^"\\\n', "#(", "^(T)", '"a b"').map("({})".format)
    | st.text("ab ,;=[]()'?", max_size=14)
)
@example("(#)")
def test_a_meaning_is_refused_or_survives_printing(text):
    meaning = None
    with suppress(MeaningError):
        meaning = parse(text)
    assert meaning is None or parse(notation_of(text).write(meaning)) == meaning


@pytest.mark.parametrize(
    ("text", "problem"),
    [('(say "\\ud800")', "malformed"), ("(a " * (MAX_DEPTH + 1), "deeper"), ("[IN:A " * (MAX_DEPTH + 1), "deeper")],
    ids=["half a character", "lispress", "top"],
)
def test_meanings_that_could_not_be_written_are_refused(text, problem):
    with pytest.raises(MeaningError, match=problem):
        parse(text)


REPLY = joined(
    "A: ", "B: ", "**A:** ", "\n", "\n\n", "  ", "hi", "Yo.", '"', "“”", "---", "```", "(x)", "\u2028", "1. "
)


@fuzzed
@given(REPLY)
@example('A: ""')
def test_a_reply_is_refused_or_has_words(reply):
    with suppress(Unparsable):
        assert parse_turn(reply, ["A"], ["B"]).strip()
    with suppress(Unparsable):
        assert all(turn.text for turn in parse_script(reply, ["A", "B"]))


@seeded
@given(REPLY.map("A: hi\n{}".format))
def test_a_transcript_is_refused_or_loses_no_word(text):
    Path("a.txt").write_text(text, encoding="utf-8")
    with suppress(InputError):
        turns = [turn for conversation in load("a.txt") for turn in conversation.turns]
        assert sum((turn.speaker + turn.text).count("hi") for turn in turns) == text.count("hi")


def test_a_bottomless_response_is_a_failure():
    assert isinstance(interpret(200, {}, b'{"usage":' + b"[" * 100_000), Failure)
