"""The `silo` command. Each subcommand parses its options, calls the API and prints the result."""
