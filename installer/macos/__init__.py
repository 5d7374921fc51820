"""The .dmg with its .app."""
