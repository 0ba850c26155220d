"""General widgets, which do not use the session."""
