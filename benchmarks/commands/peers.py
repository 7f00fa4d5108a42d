"""What a user would write with another library, for the same job: peers NAME ARGUMENT..."""

import asyncio
import json
import sys
from pathlib import Path


def openai_client(url, count, output):
    """On its aiohttp transport. It neither parses, filters nor resumes."""
    import openai

    async def ask_all():
        client = openai.AsyncOpenAI(base_url=url, api_key="none", http_client=openai.DefaultAioHttpClient())
        messages = [{"role": "user", "content": "Write a conversation between Alice and Bob about anything."}]
        numbers = iter(range(int(count)))

        async def work(file):
            for _ in numbers:
                reply = await client.chat.completions.create(model="scripts", messages=messages)
                file.write(json.dumps({"text": reply.choices[0].message.content}) + "\n")

        with Path(output).open("w") as file:
            async with client:
                await asyncio.gather(*(work(file) for _ in range(900)))

    asyncio.run(ask_all())


def _messages(turns):
    return [{"role": "user" if who == "A" else "assistant", "content": text} for who, text in turns]


def datasets_to_messages(path, output):
    import datasets

    data = datasets.load_dataset("json", data_files=path, split="train", cache_dir=f"{output}.cache")

    def convert(batch):
        return {"messages": [_messages((it["speaker"], it["text"]) for it in turns) for turns in batch["turns"]]}

    data.map(convert, batched=True, remove_columns=data.column_names).to_json(output)


def pandas_from_table(path, output):
    import pandas as pd

    table = pd.read_csv(path, keep_default_na=False)
    table["turns"] = table[["speaker", "text"]].to_dict("records")
    chats = table.groupby("conversation_id", sort=False)["turns"].agg(list).reset_index()
    chats.to_json(output, orient="records", lines=True)


def _chats(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def trl_tuning(path, model, output):
    """The same adapters, batches and precision."""
    import datasets
    import peft
    import trl

    from chinwag.models.adapters import training_dtype

    scripts = [[f"{it['speaker']}: {it['text']}" for it in chat["turns"]] for chat in _chats(path)]
    rows = [
        {
            "prompt": [{"role": "user", "content": script[0]}],
            "completion": [{"role": "assistant", "content": "\n".join(script[1:])}],
        }
        for script in scripts
    ]
    options = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no"}
    options["model_init_kwargs"] = {"dtype": training_dtype("cpu")}
    settings = trl.SFTConfig(output, per_device_train_batch_size=2, num_train_epochs=1, report_to="none", **options)
    adapters = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    trainer = trl.SFTTrainer(model, settings, train_dataset=datasets.Dataset.from_list(rows), peft_config=adapters)
    trainer.train()
    trainer.model.merge_and_unload().save_pretrained(output)


def minilm_cosine(path):
    from sentence_transformers import SentenceTransformer

    model, rows = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"), _chats(path)
    queries, seconds = (model.encode([row[key] for row in rows]) for key in ("query", "second"))
    print(model.similarity_pairwise(queries, seconds).tolist())


if __name__ == "__main__":
    import chinwag.models  # noqa: F401  Switches the peers' telemetry off too.

    globals()[sys.argv[1]](*sys.argv[2:])
