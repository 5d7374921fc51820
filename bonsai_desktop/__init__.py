"""Bonsai Desktop: private chat with local models."""

__version__ = "0.1.0"
