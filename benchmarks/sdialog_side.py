"""sdialog's half of `benchmarks.simulation`: URL CONVERSATIONS TURNS THREADS. Prints its turns a second."""

import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

os.environ |= {"TQDM_DISABLE": "1", "LANGSMITH_TRACING": "false", "HF_HUB_OFFLINE": "1"}


def main(url, conversations, turns, threads):
    from langchain_openai import ChatOpenAI
    from sdialog.agents import Agent
    from sdialog.personas import Persona

    logging.disable(logging.INFO)
    # One client for all, which is faster than letting each agent make its own.
    model = ChatOpenAI(model="m", base_url=url, api_key="none")

    def converse(number):
        user, helper = (Agent(Persona(name=name, role=name), model=model) for name in ("user", "assistant"))
        return len(user.dialog_with(helper, max_turns=turns, seed=number, keep_bar=False).turns)

    converse(0)
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        written = sum(pool.map(converse, range(conversations)))
    print(written / (time.perf_counter() - started))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
