"""The Spark jobs. Spark schedules and shuffles, and every rule is in the `sparse_index` wheel."""
