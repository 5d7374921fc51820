"""The column at the left: the chats, and the search through them."""
