"""Widgets, theme and helpers that every page uses."""
