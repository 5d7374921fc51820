"""HTTP to a server that answers chats, here or elsewhere."""
