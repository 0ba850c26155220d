"""The audit's probes.

A probe is a function of a `TaskAuditor` and a `Reference`, which is an attempt that passes. It edits the reference's
calls or answer, runs the result, and reports a finding if the verifier gives the wrong verdict.

To add one:

1. Write `probe_<name>(auditor, reference)` in this package, like `wrong_calls.probe_partial`. Run each variant with
   `auditor.run`, which returns None if a tool hung. If the variant should fail, pass it to `auditor.expect_failure`.
   For any other finding, call `auditor.report`. A probe that needs calls of other tools also takes `AcceptedCalls`.
2. Call it from `Auditor._probe` in `audit/auditor.py`. (`Auditor` makes one `TaskAuditor` for each task.)
3. For a new kind of finding, add it to `FindingKind` and `LEVELS` in `audit/findings.py`, and to `docs/auditing.md`.

Seed any randomness: the same files must give the same findings. Users' `audit.json` files refer to findings by their
`FindingKey`, so never change the key of an existing finding.
"""
