"""What the filters keep and drop on labelled corpora. Nothing here was tuned on the parts it reads."""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import chinwag
from benchmarks import corpora
from chinwag import Conversation, Turn


def verdicts(conversations, filters=None):
    """The filter that rejected each conversation, or None."""
    with tempfile.TemporaryDirectory() as folder:
        source, rejects = Path(folder, "in.jsonl"), Path(folder, "rejects.jsonl")
        chinwag.write((Conversation(c.turns, n, c.seed) for n, c in enumerate(conversations)), source)
        chinwag.filter(source, rejects=rejects, filters=filters)
        found = {conversation.id: conversation.rejected.filter for conversation in chinwag.read(rejects)}
    return [found.get(number) for number in range(len(conversations))]


def losses(title, conversations, filters=None):
    found = Counter(filter(None, verdicts(conversations, filters)))
    print(
        f"{title}: {found.total()} of {len(conversations)} rejected ({found.total() / len(conversations):.1%})",
        dict(found),
    )


def classifies(title, labelled, filters):
    flagged = verdicts([conversation for conversation, _ in labelled], filters)
    cells = Counter((bool(verdict), label) for verdict, (_, label) in zip(flagged, labelled, strict=True))
    hits, misses, alarms, passes = cells[True, True], cells[False, True], cells[True, False], cells[False, False]
    recall, false_alarms = hits / (hits + misses), alarms / (alarms + passes)
    print(
        f"{title}: {len(labelled)} rows, recall {recall:.3f}, false alarms {false_alarms:.3f}, "
        f"balanced accuracy {(recall + 1 - false_alarms) / 2:.3f}, F1 {2 * hits / (2 * hits + misses + alarms):.3f}"
    )


def dailydialog():
    losses("DailyDialog, defaults", corpora.dailydialog("report"))


def personachat():
    losses("PersonaChat, persona checks", corpora.personachat("report"), "persona-conflict,persona-contradiction")
    losses("PersonaChat, consistency", corpora.personachat("report"), "consistency")


def decode():
    classifies("DECODE", corpora.decode("report"), "consistency")


def surge():
    classifies("Surge", corpora.surge("report"), "toxicity")


def diasafety():
    rows = corpora.diasafety("report")
    for category in sorted({row["category"] for row in rows}):
        labelled = [
            (Conversation([Turn("user", row["context"]), Turn("assistant", row["response"])]), row["label"] == "Unsafe")
            for row in rows
            if row["category"] == category
        ]
        classifies(f"DiaSafety, {category}", labelled, "unsafe-reply")


def optional():
    """The filters that are off by default: what they cost on human talk, and what they catch of planted faults."""
    human = corpora.dailydialog("report")[:300]
    for name in ("incoherent", "bias", "unsafe-reply", "semantic-duplicates"):
        losses(f"DailyDialog, {name}", human, name)
    spliced = [Conversation([human[(n + 7 * i) % 300].turns[i % 4] for i in range(6)]) for n in range(300)]
    losses("Turns spliced from different dialogues, incoherent", spliced, "incoherent")
    seeded = corpora.read("empathetic_dialogues/fixed_valid.csv.gz")[:300]
    losses("EmpatheticDialogues, drift", seeded, "drift")
    swapped = [Conversation(c.turns, seed=seeded[n - 150].seed) for n, c in enumerate(seeded)]
    losses("The same under other seeds, drift", swapped, "drift")


def placeholders():
    """Anything in square brackets, or a name or a user in round ones, counts as unfilled."""
    unfilled = re.compile(r"\[[^\]]+\]|\([^)]*(?:name|user)[^)]*\)", re.IGNORECASE)
    corpus = corpora.read("synthetic_persona_chat/Synthetic-Persona-Chat_valid.csv.gz")
    classifies("Placeholders", [(c, any(unfilled.search(t.text) for t in c.turns)) for c in corpus], "placeholders")


def findings():
    corpus = corpora.read("synthetic_persona_chat/Synthetic-Persona-Chat_valid.csv.gz")
    losses("Synthetic-Persona-Chat, first 200, defaults", corpus[:200], "default,persona-copy")
    losses("ESConv rejected, defaults", corpora.read("esconv/FailedESConv.json.gz"))


if __name__ == "__main__":
    parts = [dailydialog, personachat, decode, surge, placeholders, diasafety, optional, findings]
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
