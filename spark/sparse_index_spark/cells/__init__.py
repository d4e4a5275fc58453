"""What a cell means: the row rules of docs/reference/inputs.md, as Spark expressions."""
