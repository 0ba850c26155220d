"""What each command does: ask what it needs to, and tell the session."""
