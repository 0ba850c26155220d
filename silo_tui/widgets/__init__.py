"""Parts that know nothing of Silo."""
