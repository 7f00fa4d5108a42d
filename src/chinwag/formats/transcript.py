"""`Speaker: text`, a turn a line, with a blank line between conversations."""

import re
from collections.abc import Iterable, Iterator

from chinwag.errors import InputError
from chinwag.formats.source import Source
from chinwag.records import Conversation, Turn

# Models and people decorate labels: "**Bob:**", "**Bob**:", "- Bob:", "2. Bob:", "[10:32] Bob:".
_LINE = re.compile(
    r"\s*(?:[-•>*] +|\d{1,3}[.)] +|\[[\d:/ .APM-]+\] *)?(\*{1,2}|__|)"
    r"([^\W_][^:：*\n!?\"]{0,39}?)(?:\1 ?[:：]| ?[:：]\1)(?!//|(?<=\d:)\d)[ \t]*(.*)"
)
# "Smith, John" is a name. "Well, listen" is not.
_PROSE = re.compile(r", ?[a-z]")
_INDENT = "  "
_MOST_WORDS_IN_A_NAME = 4


def split_line(line: str) -> Turn | None:
    """The turn on a line, or None if the line has no speaker label."""
    match = _LINE.fullmatch(line)
    if match is None or match[2].count(" ") >= _MOST_WORDS_IN_A_NAME or _PROSE.search(match[2]):
        return None
    return Turn(match[2].strip(), match[3].rstrip())


def script(turns: Iterable[Turn]) -> str:
    """Turns for a prompt, each on one line."""
    return "\n".join(f"{turn.speaker}: {' '.join(turn.text.split())}" for turn in turns)


def read(source: Source) -> Iterator[Conversation]:
    double_spaced = _is_double_spaced(source.head)
    margin = re.match(r"[ \t]*", next((line for line in source.raw_lines() if line.strip()), ""))
    turns: list[Turn] = []
    blanks = 0
    for where, line in source.lines():
        line = line.removeprefix(margin[0] if margin else "")
        if turns and not blanks and line.startswith(_INDENT) and (line.strip() or line == _INDENT + "|"):
            turns[-1].text += "\n" + line.removeprefix(_INDENT).removeprefix("|")
        elif not line.strip():
            blanks += 1
        else:
            is_rule = not line.strip("-=*_ ")
            if turns and (is_rule or blanks > double_spaced):
                yield Conversation(turns)
                turns = []
            blanks = 0
            if turn := split_line(line):
                turns.append(turn)
            elif turns:
                turns[-1].text += "\n" + line
            elif not is_rule:
                raise source.error(where, "expected 'Speaker: text'. If this is another format, name it with --from.")
    if turns:
        yield Conversation(turns)


def _is_double_spaced(head: str) -> bool:
    """Whether a blank line follows every turn, as in text from a word processor. Then two end a conversation."""
    blocks = [block for part in re.split(r"\n\s*\n", head) if (block := part.strip("-=*_ \n"))]
    speakers = {turn.speaker for block in blocks if (turn := split_line(block.partition("\n")[0]))}
    return len(speakers) > 1 and all(sum(bool(split_line(line)) for line in block.split("\n")) <= 1 for block in blocks)


def write(conversation: Conversation) -> str:
    lines = []
    for turn in conversation.turns:
        first, *rest = re.split(r"\r\n|\r|\n", turn.text)
        line = f"{turn.speaker}: {first}"
        if (parsed := split_line(line)) is None or parsed.speaker != turn.speaker:
            raise InputError(f"The speaker '{turn.speaker}' cannot be a transcript's label. Use another format.")
        # Later lines of a turn are indented. A bar marks those that would look blank.
        lines += [
            line,
            *(_INDENT + ("|" if not more.strip() or more[0] == "|" else "") + more for more in rest),
        ]
    # A lone turn and a blank line would read as double spacing.
    return "\n".join(lines) + ("\n---\n" if len(conversation.turns) == 1 else "\n\n")
