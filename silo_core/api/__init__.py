"""The Python API. It offers the same operations as the commands, under the same names."""
