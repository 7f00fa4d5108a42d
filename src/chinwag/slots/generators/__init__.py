"""Small neural generators, which show what a corpus's labels teach."""
