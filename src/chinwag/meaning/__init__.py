"""What an utterance means: one tree type, and the notations that it is written in."""

from chinwag.meaning.notations import Notation, notation_of, parse
from chinwag.meaning.tree import Fact, Meaning, MeaningError

__all__ = ["Fact", "Meaning", "MeaningError", "Notation", "notation_of", "parse"]
