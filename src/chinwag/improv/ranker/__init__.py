"""Scoring a second response. Each model learns with PyTorch or NumPy, and scores with NumPy alone."""
