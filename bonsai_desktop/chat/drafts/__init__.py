"""Messages that are not sent yet."""
