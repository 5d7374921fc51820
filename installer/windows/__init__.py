"""The per-user installer for Windows."""
