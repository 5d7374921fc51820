"""Searching the web and reading its pages. All that touches the network runs in a worker."""
