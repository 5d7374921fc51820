"""From a branch of a chat to a written reply."""
