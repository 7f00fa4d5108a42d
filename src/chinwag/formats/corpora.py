"""Public corpora in the layouts they were released in."""

from collections.abc import Iterator
from itertools import groupby, zip_longest

from chinwag.formats.source import Source
from chinwag.formats.tables import column_key
from chinwag.formats.transcript import split_line
from chinwag.records import Conversation, Json, Turn

_DAILYDIALOG_LABELS = {
    "act": dict(enumerate(("inform", "question", "directive", "commissive"), 1)),
    "emotion": dict(enumerate(("neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise"))),
}
_ESCONV_SPEAKERS = {"speaker": "seeker", "usr": "seeker", "listener": "supporter", "sys": "supporter"}
# The `label` column of the five-column copy of EmpatheticDialogues.
_NUMBERED_EMOTIONS = """
    sad trusting terrified caring disappointed faithful joyful jealous disgusted surprised ashamed afraid impressed
    sentimental devastated excited anticipating annoyed anxious furious content lonely angry confident apprehensive
    guilty embarrassed grateful hopeful proud prepared nostalgic
    """.split()
_SODA_SEED = ("head", "relation", "tail", "literal", "narrative")
_ESCONV_SEED = ("experience_type", "emotion_type", "problem_type", "situation")


def dailydialog(source: Source) -> Iterator[Conversation]:
    """Takes acts and emotions from `dialogues_act*.txt` and `dialogues_emotion*.txt` beside the file."""
    label_files = {kind: file for kind in _DAILYDIALOG_LABELS if (file := _label_file(source, kind))}
    streams = [(line for line in file.lines() if line[1].strip()) for file in (source, *label_files.values())]
    for dialogue, *label_lines in zip_longest(*streams):
        if dialogue is None or None in label_lines:
            raise source.error("at the end", "the label files beside it have another number of lines")
        texts = [text.strip() for text in dialogue[1].strip().removesuffix("__eou__").split("__eou__")]
        conversation = Conversation([Turn("AB"[position % 2], text) for position, text in enumerate(texts)])
        for (kind, file), (where, line) in zip(label_files.items(), label_lines, strict=True):
            try:
                labels = [_DAILYDIALOG_LABELS[kind][int(code)] for code in line.split()]
            except KeyError, ValueError:
                raise file.error(where, f"not a list of DailyDialog's {kind} numbers") from None
            if len(labels) != len(texts):
                # The release has one such line. Guessing the alignment would mislabel turns.
                conversation.meta.setdefault("unaligned_labels", {})[kind] = labels
                continue
            for turn, label in zip(conversation.turns, labels, strict=True):
                turn.labels[kind] = label
        yield conversation


def _label_file(source: Source, kind: str) -> Source | None:
    name = source.path.name.partition(".")[0]
    if not name.startswith("dialogues_"):
        return None
    split = name.removeprefix("dialogues").removesuffix("_text")
    paths = (source.path.with_name(f"dialogues_{kind}{split}.txt{packing}") for packing in ("", ".gz", ".zip"))
    return next((Source(path) for path in paths if path.is_file()), None)


def esconv(record: Json) -> Conversation:
    meta = dict(record)
    turns = []
    for entry in meta.pop("dialog"):
        labels = dict(entry)
        speaker, text = labels.pop("speaker"), labels.pop("content" if "content" in labels else "text")
        labels |= labels.pop("annotation", {})
        turns.append(Turn(_ESCONV_SPEAKERS.get(speaker, speaker), text.strip(), labels))
    seed = {key: meta.pop(key) for key in _ESCONV_SEED if key in meta}
    return Conversation(turns, seed=seed, meta=meta)


def wizard_of_wikipedia(record: Json) -> Conversation:
    meta = dict(record)
    turns = []
    for entry in meta.pop("dialog"):
        extra = dict(entry)
        turns.append(Turn(extra.pop("speaker").partition("_")[2].lower(), extra.pop("text").strip(), extra=extra))
    seed = {"topic": meta.pop("chosen_topic"), "passage": meta.pop("chosen_topic_passage")}
    return Conversation(turns, seed=seed, meta=meta)


def soda(record: Json) -> Conversation:
    meta = dict(record)
    turns = [Turn(*turn) for turn in zip(meta.pop("speakers"), meta.pop("dialogue"), strict=True)]
    return Conversation(turns, seed={key: meta.pop(key) for key in _SODA_SEED if key in meta}, meta=meta)


def topical_chat(record: Json) -> Conversation:
    meta = dict(record)
    turns = []
    for entry in meta.pop("content"):
        labels = dict(entry)
        turns.append(Turn(labels.pop("agent"), labels.pop("message").strip(), labels))
    return Conversation(turns, meta.pop("id", ""), meta=meta)


def synthetic_persona_chat(row: Json) -> Conversation:
    """A line without a speaker, such as a stage direction, stays with the turn before it."""
    cells = {column_key(name): str(cell) for name, cell in row.items()}
    personas = {f"User {n}": cells.get(f"user_{n}_personas", "").strip().splitlines() for n in (1, 2)}
    turns: list[Turn] = []
    preamble = []
    for line in filter(str.strip, cells.get("best_generated_conversation", "").splitlines()):
        if (turn := split_line(line)) and (turn.speaker in personas or turn.text):
            turns.append(turn)
        elif turns:
            turns[-1].text += f"\n{line}"
        else:
            preamble.append(line)
    return Conversation(turns, seed={"personas": personas}, meta={"preamble": preamble} if preamble else {})


def empathetic_dialogues(source: Source, rows: Iterator[tuple[str, Json]]) -> Iterator[Conversation]:
    keyed = ((where, {column_key(name): cell for name, cell in row.items()}) for where, row in rows)
    for identifier, group in groupby(keyed, lambda located: located[1].get("conv_id", "")):
        conversation = Conversation([], identifier)
        for where, row in group:
            row = {key: cell.replace("_comma_", ",") if isinstance(cell, str) else cell for key, cell in row.items()}
            if not str(row.get("utterance_idx")).isdecimal():
                raise source.error(where, "utterance_idx must be a whole number")
            row.pop("conv_id", None)
            speaker = "speaker" if int(row.pop("utterance_idx")) % 2 else "listener"
            for column, field in (("prompt", "situation"), ("context", "emotion"), ("label", "label")):
                if column in row:
                    conversation.seed[field] = row.pop(column)
            if (number := str(conversation.seed.get("label"))).isdecimal() and int(number) < len(_NUMBERED_EMOTIONS):
                conversation.seed.setdefault("emotion", _NUMBERED_EMOTIONS[int(number)])
            text = row.pop("utterance", "").strip()
            conversation.turns.append(Turn(speaker, text, extra={k: v for k, v in row.items() if v != ""}))
        yield conversation


def empathetic_release_rows(source: Source) -> Iterator[tuple[str, Json]]:
    """The official files quote nothing, and the validation and test rows end in a cell with no header."""
    rows = source.csv_rows(",", quoted=False)
    header = [*next(rows), "candidates"]
    for number, row in enumerate(rows, 2):
        if row:
            yield f"line {number}", dict(zip(header, row, strict=False))
