"""Gets a model running, and keeps it running."""
