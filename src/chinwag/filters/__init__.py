"""Filters: each takes a batch of conversations and gives a verdict, with evidence, for each."""
