"""Lending a run's heavy work to a Ray cluster. The run itself, with its journal and its limits, stays here."""

import os

# Ray reads this when it loads, so it is set before any module here imports Ray.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
