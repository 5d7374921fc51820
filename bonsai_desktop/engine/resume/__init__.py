"""Saves the engine from reading a chat twice: its state is kept on disk, and read ahead."""
