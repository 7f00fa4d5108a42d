"""The guarantee in plain words."""

import math
from collections.abc import Sequence

from chinwag.private.ledger import Account
from chinwag.private.released import Released

_EXPOSED = {
    "user": "A person with several user ids counts as several users.",
    "dialogue": "Protecting a dialogue does not protect a person. What someone says in k dialogues has only about "
    "k times ε, and may come out. A column of user ids (--column user_id=NAME) protects people.",
    "record": "Protecting a record does not protect a person. What someone says in k utterances has only about k "
    "times ε, and may come out. A column of user ids (--column user_id=NAME) protects people.",
}


def headline(released: Released) -> str:
    settings = released.settings
    if not settings.is_private:
        return "NOT PRIVATE: this was trained without noise, and may repeat its data word for word."
    unit = f"The protected unit is the {released.unit}."
    if not released.is_unit_declared:
        most = "No ids stand out of the noise" if released.unit == "record" else f"Most units are {released.unit}s"
        unit = (
            "The protected unit is the user where a record has a user id, else its dialogue, else the record alone. "
            f"{most}; --unit makes one kind certain."
        )
    return (
        f"Differentially private at ε = {settings.epsilon:g}, δ = {settings.delta:g}. {unit} {_EXPOSED[released.unit]}"
    )


def _factor(epsilon: float) -> str:
    """Rounded up, so that it promises no more than holds."""
    if epsilon > 20:
        return f"e^{epsilon:g}"
    return f"{math.ceil(math.exp(epsilon)):,}" if epsilon > 4 else f"{math.ceil(100 * math.exp(epsilon)) / 100:g}"


def statement(released: Released, accounts: Sequence[Account]) -> str:
    settings, noise = released.settings, released.noise
    if not settings.is_private:
        return f"# Privacy statement\n\n{headline(released)} Treat it as you treat that data.\n"
    totals = "".join(f"\n- {account}" for account in accounts if account.runs)
    factor = _factor(settings.epsilon)
    return f"""# Privacy statement

{headline(released)}

## What that means

These utterances were written by a model that was trained on private data. Had one whole unit been \
added to that data or taken out, no outcome would have become more than {factor} times as likely, apart from a chance \
of {settings.delta:g}. This covers the utterances, the trained model, all further samples from it, and whatever you \
make of them. You may read, label and train on them.

## What it does not cover

- What many {released.unit}s have in common is learned, and is meant to be.
- Names and numbers in the text come from the pretrained model or are common in the data. They may match real ones.
- The files' names, layout and header are treated as public, and so is how long the run took.
- Meanings from a parser that was itself trained on this data carry whatever that parser leaks.
- Figures from `private evaluate` and `private validate`, and settings chosen by looking at them, are not private.

## All runs on this data

Runs add up. The ledger holds:
{totals or chr(10) + "- no record of this run. It was trained with another ledger."}

## How it was made

- Method: {settings.method}, on {settings.model}. Run {released.run}.
- About {float(f"{released.size:.2g}"):,.0f} {released.unit}s, a figure that is itself noised \
(ε = {settings.census_epsilon:.3g} of the total).
- DP-SGD: {noise.steps} steps, Poisson sampling at {noise.rate:.3g}, noise {noise.gradient:.3g} times the clipping norm.
- Noised counts, with each one's noise: {", ".join(f"{name} {it:.3g}" for name, it in noise.counts.items())}.
- Accounted by privacy loss distributions (dp-accounting). The noise came from a secure generator with no stored key.
"""
