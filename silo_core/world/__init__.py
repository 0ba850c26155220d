"""Worlds: `Table`, their JSON form, finding what a call changed, rebuilding and comparing.

A call's changes are found by comparison, in `tracking.py`: after each call, `Tracker.poll` writes the world as JSON
(`codec.py`) and diffs it against the last poll. Three shortcuts keep that cheap, and `SILO_NO_SHORTCUTS=1` turns
them off:

- `table.py`: a Table notes which rows were accessed, and only those are compared.
- `refcounts.py`: a row stops being compared once nothing but its Table refers to it.
- `plain_tracking.py`: a world of plain JSON values is compared as bytes, in batches of rows.

`rebuilding.py` goes the other way, from a recorded world to the State that a verifier receives.
"""
