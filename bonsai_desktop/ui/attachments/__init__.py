"""Attached files on screen: chips, thumbnails and viewers."""
