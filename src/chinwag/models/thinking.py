"""Separating a reasoning model's answer from its thoughts."""

import re

_TAG = r"(?:think|thinking|thought|reasoning)"
_CLOSING = re.compile(rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_OPENING = re.compile(rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis", re.IGNORECASE)
_BLOCK = re.compile(rf"<({_TAG})>.*?</\1>", re.IGNORECASE | re.DOTALL)


def answer_of(text: str) -> str:
    """Drop tagged blocks, all before a lone closing tag, and all after an opening tag that never closes."""
    text = _BLOCK.sub("", text)
    return _OPENING.split(_CLOSING.split(text)[-1], maxsplit=1)[0].strip()
