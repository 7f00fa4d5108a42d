"""The index as a bot of its own, behind the chat completions API."""

import time
import uuid
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web

from chinwag.improv.completions import Addition, Prompt, amended_completion, amended_stream, event
from chinwag.improv.proxy import stream

_MODEL = "chinwag-improv"


def models() -> web.Response:
    model = {"id": _MODEL, "object": "model", "created": 0, "owned_by": "chinwag"}
    return web.json_response({"object": "list", "data": [model]})


async def answer(request: web.Request, prompt: Prompt, first: str, addition: Addition) -> web.StreamResponse:
    envelope = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": _MODEL}
    message = {"role": "assistant", "content": first}

    async def events() -> AsyncIterator[bytes]:
        for delta, finish_reason in ((message, None), ({}, "stop")):
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            yield event(envelope | {"object": "chat.completion.chunk", "choices": [choice]})
        yield b"data: [DONE]\n\n"

    if prompt.is_streamed:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
        return await stream(request, response, amended_stream(events(), addition))
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    body = msgspec.json.encode(envelope | {"object": "chat.completion", "choices": [choice]})
    return web.Response(body=await amended_completion(body, addition), content_type="application/json")
