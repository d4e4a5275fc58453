"""Writes a generation, in the format of docs/internals/formats.md."""
