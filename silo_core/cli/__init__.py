"""The `silo` command: parse, call, print."""
