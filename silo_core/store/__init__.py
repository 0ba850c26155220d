"""Stored runs: their file formats, and rebuilding their worlds. Nothing here loads an environment."""
