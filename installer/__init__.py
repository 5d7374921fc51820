"""Builds the packages that people install. `python dev.py package --help` is the way in."""
