"""Jobs over conversations that already exist."""
