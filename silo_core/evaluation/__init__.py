"""Sweeps: tasks × agents × repeats, and what they add up to."""
