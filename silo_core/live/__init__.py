"""Keeping up with a project while it is being edited and run."""
