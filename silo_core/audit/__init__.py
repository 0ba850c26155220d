"""Proving that each verifier can fail, and finding where it is fooled."""
