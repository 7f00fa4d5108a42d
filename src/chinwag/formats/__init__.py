"""Reading and writing conversation files."""
