"""The Python API: the same operations as the commands, under the same names."""
