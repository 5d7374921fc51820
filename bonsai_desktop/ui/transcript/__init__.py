"""The messages of a chat on screen."""
