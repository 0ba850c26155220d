"""The commands' implementations. Each asks the user for what it needs, then calls the session."""
