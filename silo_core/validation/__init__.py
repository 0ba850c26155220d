"""Finding what is wrong with an environment, before a run does."""
