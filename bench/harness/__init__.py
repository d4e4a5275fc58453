"""What every benchmark uses: the workload, the product, timing, and Markdown."""
