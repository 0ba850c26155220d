"""Sweeps: run tasks × agents × repeats, and report pass rates. Start at `sweep.py`."""
