"""Find and fix wrong labels in a data-to-text corpus, and measure what they do to a generator."""

from typing import TYPE_CHECKING

from chinwag.exports import lazy_exports

if TYPE_CHECKING:
    from chinwag.slots.checking import Checked as Checked
    from chinwag.slots.checking import check as check
    from chinwag.slots.cleaning import Cleaned as Cleaned
    from chinwag.slots.cleaning import clean as clean
    from chinwag.slots.generators.api import say as say
    from chinwag.slots.generators.api import score as score
    from chinwag.slots.generators.api import train as train
    from chinwag.slots.learning import Learned as Learned
    from chinwag.slots.learning import learn as learn
else:
    _EXPORTS = {
        "checking": ["Checked", "check"],
        "cleaning": ["Cleaned", "clean"],
        "generators.api": ["say", "score", "train"],
        "learning": ["Learned", "learn"],
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
