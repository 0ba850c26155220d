"""The Silo workbench. It has no public names: start it with `silo-tui`."""
