"""Finds, starts, supervises and talks to `llama-server`."""
