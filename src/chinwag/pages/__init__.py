"""The pages that the jobs write."""
