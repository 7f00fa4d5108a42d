"""Realistic, labelled utterances from logs that nobody may read, under differential privacy."""

from typing import TYPE_CHECKING

from chinwag.errors import require_extra
from chinwag.exports import lazy_exports

if TYPE_CHECKING:
    from chinwag.private.adapting import Adapted as Adapted
    from chinwag.private.adapting import adapt as adapt
    from chinwag.private.auditing import Audit as Audit
    from chinwag.private.auditing import audit as audit
    from chinwag.private.coverage import Gaps as Gaps
    from chinwag.private.coverage import gaps as gaps
    from chinwag.private.evaluation import Evaluated as Evaluated
    from chinwag.private.evaluation import evaluate as evaluate
    from chinwag.private.intake import Validated as Validated
    from chinwag.private.intake import validate as validate
    from chinwag.private.ledger import Account as Account
    from chinwag.private.ledger import budget as budget
    from chinwag.private.parser import SemanticParser as SemanticParser
    from chinwag.private.planning import Plan as Plan
    from chinwag.private.planning import plan as plan
    from chinwag.private.sampling import Synthesized as Synthesized
    from chinwag.private.sampling import sample as sample
    from chinwag.private.synthesis import synthesize as synthesize
else:
    _EXPORTS = {
        "adapting": ["Adapted", "adapt"],
        "auditing": ["Audit", "audit"],
        "coverage": ["Gaps", "gaps"],
        "evaluation": ["Evaluated", "evaluate"],
        "intake": ["Validated", "validate"],
        "ledger": ["Account", "budget"],
        "parser": ["SemanticParser"],
        "planning": ["Plan", "plan"],
        "sampling": ["Synthesized", "sample"],
        "synthesis": ["synthesize"],
    }

    def _require(module: str) -> None:
        if module not in ("coverage", "evaluation", "intake", "ledger"):
            require_extra("local", "Training and sampling")

    __all__, __getattr__, __dir__ = lazy_exports(__name__, _EXPORTS, _require)
