"""Writing new conversations with a language model."""
