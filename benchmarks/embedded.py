"""Accepted conversations a minute: the embedded engine beside llama.cpp and transformers.

Each engine gets the same model, prompts, sampling, parser and filters. Loading is not timed.
llama.cpp is also given a grammar for the speaker format, and starts with the examples cached in every slot.
"""

import argparse
import asyncio
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from benchmarks.gguf_file import write_gguf
from chinwag.generation.methods import find_method
from chinwag.generation.recipe import Recipe
from chinwag.generation.run import Run
from chinwag.models.embedded.engine import TOP_K
from chinwag.models.embedded.model import EmbeddedModel
from chinwag.models.endpoint import Endpoint
from chinwag.models.request import Message, ModelCard, Reply, Request, Sampling
from chinwag.models.store import locate

SETTINGS = {"temperature": 0.6, "top_p": 0.92, "max_tokens": 600, "filters": "rules,seeded,duplicates"}
GRAMMAR = r"""
root ::= pair "\n" pair "\n" pair ("\n" pair){0,3} [.!]
pair ::= "Alice: " words "\nBob: " words
words ::= [^\n:\[\](){}<>*_#]+
"""
SERVE = """
import sys, threading, xllamacpp
p = xllamacpp.CommonParams()
p.model.path, p.hostnames, p.port, p.n_parallel = sys.argv[1], ["127.0.0.1"], int(sys.argv[2]), int(sys.argv[3])
p.n_ctx = 1280 * p.n_parallel
p.cpuparams.n_threads = p.cpuparams_batch.n_threads = __import__("os").cpu_count()
server = xllamacpp.Server(p)
threading.Event().wait()
"""


class Clocked:
    """Warms up on the first request, then starts the clock."""

    ready = None

    async def complete(self, request, spoiled=None):
        self.ready = self.ready or asyncio.ensure_future(self._get_ready(request))
        await self.ready
        return await super().complete(request, spoiled)

    async def _get_ready(self, request):
        blank = Request([*request.messages[:-1], Message("user", "A conversation")], Sampling(1))
        complete = super().complete
        await asyncio.gather(*(complete(blank) for _ in range(self.warm_ups)))
        self.started = time.perf_counter()


class Chinwag(Clocked, EmbeddedModel):
    warm_ups = 1


class LlamaCpp(Clocked, Endpoint):
    pass


class Transformers:
    """`generate` on a padded batch, as its manual shows."""

    tokens_underway = 0

    def __init__(self, name, dtype, batch):
        from transformers import AutoModelForCausalLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(locate(name).folder, padding_side="left")
        self.model = AutoModelForCausalLM.from_pretrained(locate(name).folder, dtype=dtype)
        self.card, self.waiting = ModelCard(name, dtype, batch), []

    async def open(self):
        self.started = time.perf_counter()
        return self.card

    async def aclose(self):
        pass

    async def complete(self, request, spoiled=None):
        reply = asyncio.get_running_loop().create_future()
        self.waiting.append(([{"role": m.role, "content": m.content} for m in request.messages], reply))
        await asyncio.sleep(0.05)
        if self.waiting:
            batch, self.waiting = self.waiting, []
            self._generate(batch)
        return await reply

    def _generate(self, batch):
        chats = [chat for chat, _ in batch]
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        sampling = {
            "do_sample": True,
            "top_k": TOP_K,
            "top_p": SETTINGS["top_p"],
            "temperature": SETTINGS["temperature"],
        }
        output = self.model.generate(**inputs, **sampling, max_new_tokens=SETTINGS["max_tokens"])
        for row, (_, reply) in zip(output[:, inputs["input_ids"].shape[1] :].tolist(), batch, strict=True):
            ended = self.tokenizer.eos_token_id in row
            length = row.index(self.tokenizer.eos_token_id) if ended else len(row)
            reply.set_result(
                Reply(self.tokenizer.decode(row[:length]), "complete" if ended else "cut-off", "", 1, length)
            )


@contextmanager
def llama_server(name, slots, folder):
    write_gguf(name, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [sys.executable, "-c", SERVE, folder / "model.gguf", str(port), str(slots)]
    process = subprocess.Popen(arguments, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        asyncio.run(wait_until_up(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()


async def wait_until_up(url):
    async with aiohttp.ClientSession() as session:
        for _ in range(240):
            try:
                if (await session.get(url)).ok:
                    return
            except aiohttp.ClientError:
                pass
            await asyncio.sleep(0.5)
    raise TimeoutError(url)


def measure(label, recipe, model):
    run = Run(find_method("places"), recipe, model)
    asyncio.run(run.sample(recipe.n))
    seconds, status = time.perf_counter() - model.started, run.status()
    print(
        f"{label:22} {status.accepted}/{status.attempts} accepted in {seconds:.0f} s: "
        f"{60 * status.accepted / seconds:.1f} a minute, {status.new_tokens / seconds:.0f} new tokens/s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=["chinwag", "llama.cpp", "float32", "bfloat16"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--attempts", type=int, default=32)
    parser.add_argument("--batch", type=int, default=32)
    args = parser.parse_args()
    for engine in args.engines:
        with tempfile.TemporaryDirectory() as folder:
            common = SETTINGS | {"n": args.attempts, "concurrency": args.batch, "output": f"{folder}/out.jsonl"}
            if engine == "chinwag":
                recipe = Recipe(model=args.model, device="cpu", **common)
                measure(engine, recipe, Chinwag(recipe))
            elif engine == "llama.cpp":
                with llama_server(args.model, args.batch, Path(folder)) as url:
                    body = {"top_k": TOP_K, "min_p": 0, "grammar": GRAMMAR}
                    recipe = Recipe(base_url=url, extra_body=body, timeout=3600, **common)
                    model = LlamaCpp(recipe)
                    model.warm_ups = args.batch
                    measure(engine, recipe, model)
            else:
                measure(f"transformers {engine}", Recipe(**common), Transformers(args.model, engine, args.batch))


if __name__ == "__main__":
    main()
