"""The audit: check that each verifier fails wrong attempts and passes right ones.

Start at `auditor.py`, which runs the probes in `probes/` on each task.
"""
