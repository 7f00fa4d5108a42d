"""The metrics against human ratings, published figures and a reference implementation."""

import csv
import json
import re
from statistics import mean

from scipy.stats import pearsonr, spearmanr

import chinwag
from benchmarks import corpora
from chinwag.metrics.diversity import mtld
from chinwag.metrics.mauve import mauve
from chinwag.models.shelf import Shelf
from chinwag.text import plainly_spaced

shelf = Shelf()


def rated():
    grade = json.loads(corpora.text_of("grade/human_judgement.json.gz"))
    yield "GRADE", [(r["Context"].split("|||")[-1], r["Response"], mean(json.loads(r["HumanScores"]))) for r in grade]
    fed = [row for row in json.loads(corpora.text_of("fed/fed_data.json.gz")) if "response" in row]
    words = re.compile(r"^\w+: ").sub
    yield (
        "FED (relevant)",
        [
            (
                words("", row["context"].splitlines()[-1]),
                words("", row["response"]),
                mean(score for score in row["annotations"]["Relevant"] if isinstance(score, int)),
            )
            for row in fed
        ],
    )
    rows = csv.DictReader(corpora.text_of("multirefeval/mturk_rating_processed_output.csv.gz").splitlines())
    yield (
        "Multi-reference",
        [(r["context"].split("||||")[-1], r["response"], float(r["human_average_rating"])) for r in rows],
    )


for name, rows in rated():
    turns, replies, ratings = zip(*rows, strict=True)
    scores = shelf.pair_scores("coherence", list(zip(turns, replies, strict=True)))
    cosines = (shelf.minilm(turns) * shelf.minilm(replies)).sum(axis=1)
    print(
        f"Coherence, {name}, {len(rows)} replies: Spearman {spearmanr(scores, ratings)[0]:.2f}, "
        f"Pearson {pearsonr(scores, ratings)[0]:.2f}; MiniLM cosine, Spearman {spearmanr(cosines, ratings)[0]:.2f}"
    )

for name, file, published in [
    ("DailyDialog", "dailydialog/dialogues_train.txt.gz", 63.0),
    ("PersonaChat", "personachat/valid_both_original_no_cands.txt.gz", 43.6),
    ("EmpatheticDialogues", "empathetic_dialogues/fixed_valid.csv.gz", 64.2),
]:
    ours = chinwag.stats(corpora.FOLDER / file, quick=True).mtld
    marked = mean(mtld(" ".join(t.text for t in c.turns).lower().split()) for c in corpora.read(file))
    print(f"MTLD, {name}: {ours:.1f}; split at spaces as released {marked:.1f}; published {published}")

daily = [plainly_spaced(turn.text) for c in corpora.dailydialog("report") for turn in c.turns]
persona = [plainly_spaced(turn.text) for c in corpora.personachat("report") for turn in c.turns]
first, second, other = (shelf["mauve"](texts[:500]) for texts in (daily[::14], daily[7::14], persona[::10]))
for name, features in [("DailyDialog and itself", second), ("DailyDialog and PersonaChat", other)]:
    line = f"MAUVE, {name}: {mauve(first, features):.3f}"
    try:
        import mauve as peer  # mauve-text is GPL, so it is compared with and never required.

        line += f"; mauve-text {peer.compute_mauve(p_features=first, q_features=features).mauve:.3f}"
    except ImportError:
        pass
    print(line)
