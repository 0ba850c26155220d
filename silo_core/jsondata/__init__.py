"""JSON values: encoding, reading files, pointers and patches."""
