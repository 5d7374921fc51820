"""One module for each app whose chats can be imported."""
