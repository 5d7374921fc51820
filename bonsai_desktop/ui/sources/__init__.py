"""The page that an answer came from, beside the chat."""
