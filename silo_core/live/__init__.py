"""The state that the workbench shows, kept up to date while the project is edited and run."""
