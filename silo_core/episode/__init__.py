"""Running environment code: loading it, playing an episode, and grading it."""
