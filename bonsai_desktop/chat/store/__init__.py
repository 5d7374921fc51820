"""The chats on disk: SQLite, through one thread."""
