"""Checks, and the verdict and reward that they add up to."""
