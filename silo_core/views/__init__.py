"""Data for displaying runs, such as diffs and check histories. Shared by the CLI and the workbench, which draw it."""
