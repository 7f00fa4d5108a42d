"""What the command shows in its help, kept apart so that it starts without loading anything."""

DEFAULT_MODEL = "distilbert/distilgpt2"
DEFAULT_DELTA = 1e-6
DEFAULT_TEMPERATURE = 0.9
