"""Messages as a model's tokens."""

from collections.abc import Sequence
from typing import Any

import msgspec
from jinja2 import TemplateError

from chinwag.errors import InputError
from chinwag.models.request import Message, as_document


def encode_prompt(tokenizer: Any, messages: Sequence[Message], is_chat: bool) -> list[int]:
    if not is_chat:
        return list(tokenizer.encode(as_document(messages)))
    try:
        text = tokenizer.apply_chat_template(
            msgspec.to_builtins(messages), tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    except TemplateError as error:
        first, *rest = messages
        if first.role != "system":
            raise InputError(f"The model's chat template refuses the prompt: {error}") from error
        # Some templates, such as Gemma 2's, have no system role.
        return encode_prompt(tokenizer, [Message("user", f"{first.content}\n\n{rest[0].content}"), *rest[1:]], True)
    return list(tokenizer.encode(text, add_special_tokens=False))
