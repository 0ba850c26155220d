"""The host's services on runs: launching, recovery, re-grading, replay, hosted runs and cases."""
