"""Chats going out and coming in: export, import, backup, and erasing them all."""
