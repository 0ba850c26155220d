"""Stored runs: making, finding and re-grading them."""
