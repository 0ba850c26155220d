"""The record of a run: its formats, and the worlds rebuilt from it. Needs no environment."""
