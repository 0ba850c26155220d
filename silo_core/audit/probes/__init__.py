"""Probes: each derives attempts from a passing one, and reports those that get the wrong verdict."""
