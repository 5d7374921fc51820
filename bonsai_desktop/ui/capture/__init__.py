"""Asking about a part of the screen."""
