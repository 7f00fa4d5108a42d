"""Text to meaning: one reader, driven by a domain that is built in, learned or written."""
