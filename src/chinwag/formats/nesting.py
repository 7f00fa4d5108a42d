"""JSON that is shallow enough for whatever walks it later."""

from typing import Any

import msgspec

from chinwag.errors import InputError

MAX_DEPTH = 200
TOO_DEEP = f"nested too deeply: the limit is {MAX_DEPTH} levels"

_decode = msgspec.json.Decoder().decode


def decode_json(text: str) -> Any:
    try:
        value = _decode(text)
    except msgspec.DecodeError as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    # Few records have enough brackets to be worth a walk.
    if len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH:
        check_depth(value)
    return value


def check_depth(value: Any) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
        if not level:
            return
    raise InputError(TOO_DEEP)
