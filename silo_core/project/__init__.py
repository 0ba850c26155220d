"""The files under `.silo`, read and written without running any of their code."""
