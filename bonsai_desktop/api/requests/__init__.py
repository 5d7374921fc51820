"""Checks a request in any of the three protocols, and turns it into a chat completion."""
