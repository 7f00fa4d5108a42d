"""Language models behind one interface: on an endpoint, or embedded in this process."""

import os

# These libraries read the switches when they load, so they are set before any module here imports one.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
