"""Model files: their headers, the catalogue, and what is installed."""
