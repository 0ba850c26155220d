"""Running environment code: loading it, one episode, change tracking and grading."""
