from pathlib import Path

import pytest

import chinwag
from tests.conftest import CORPORA, load, needs_corpora, said


@needs_corpora
@pytest.mark.parametrize(
    ("name", "count", "speakers"),
    [
        ("dailydialog/dialogues_test.txt.gz", 1000, {"A", "B"}),
        ("personachat/valid_both_original_no_cands.txt.gz", 700, {"user", "assistant"}),
        ("personachat/valid_self_original_no_cands.txt", 9, {"user", "assistant"}),
        ("esconv/FailedESConv.json.gz", 196, {"seeker", "supporter"}),
        ("esconv/esc-valid.txt.gz", 130, {"seeker", "supporter"}),
        ("empathetic_dialogues/fixed_valid.csv.gz", 2770, {"speaker", "listener"}),
        ("empathetic_dialogues/original_examples.json", 1, {"speaker", "listener"}),
        ("topical_chat/valid_freq.json.gz", 539, {"agent_1", "agent_2"}),
        ("synthetic_persona_chat/Synthetic-Persona-Chat_valid.csv.gz", 1000, {"User 1", "User 2"}),
        ("sharegpt_format/glaive_toolcall_en_demo.json", 100, {"user", "assistant"}),
        ("sharegpt_format/sharegpt_examples.json", 5, {"user", "assistant"}),
        ("openai_messages_format/weather_chat_fine_tuning.jsonl", 10, {"user", "assistant"}),
        ("openai_messages_format/kto_en_demo.json.gz", 100, {"user", "assistant"}),
    ],
)
def test_released_corpora_read_and_export(name, count, speakers):
    conversations = load(CORPORA / name)
    assert (len(conversations), set(conversations[0].speakers)) == (count, speakers)
    chinwag.write(conversations, "a.csv")
    assert load("a.csv") == conversations
    assert chinwag.write(conversations, "a.jsonl", "messages") == len(load("a.jsonl"))


def test_dailydialog_takes_labels_from_beside_it():
    Path("dialogues_train.txt").write_text("Tea ? __eou__ Yes ! __eou__\nOne . __eou__ Two . __eou__\n")
    Path("dialogues_act_train.txt").write_text("2 4 \n1 1 1 \n")
    Path("dialogues_emotion_train.txt").write_text("0 4 \n0 0 \n")
    first, misaligned = load("dialogues_train.txt")
    assert first.turns[1].labels == {"act": "commissive", "emotion": "happiness"}
    assert misaligned.turns[0].labels == {"emotion": "neutral"}


def test_personachat_gives_each_side_its_persona():
    Path("valid.txt").write_text("1 your persona: i ski.\n2 partner's persona: i knit.\n3 wool ?\tsnow !\n")
    (conversation,) = load("valid.txt")
    assert conversation.seed["personas"] == {"assistant": ["i ski."], "user": ["i knit."]}
    assert said(conversation) == [("user", "wool ?"), ("assistant", "snow !")]


def test_the_official_empathetic_layout_has_bare_quotes_and_a_ninth_cell():
    Path("valid.csv").write_text(
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n"
        'c1,1,proud,I won_comma_ at last.,7,"Gold_comma_ they said,5|5,\n'
        "c1,2,proud,I won_comma_ at last.,8,Well done!,5|5,,one|two\n"
    )
    (conversation,) = load("valid.csv")
    assert conversation.seed == {"situation": "I won, at last.", "emotion": "proud"}
    assert said(conversation) == [("speaker", '"Gold, they said'), ("listener", "Well done!")]
