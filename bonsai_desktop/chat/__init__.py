"""Conversations: what is stored, and how one turn runs."""
