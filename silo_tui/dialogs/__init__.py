"""Questions and notices, shown over the workbench."""
