"""What `--check` and `--smoke` do with a package."""
