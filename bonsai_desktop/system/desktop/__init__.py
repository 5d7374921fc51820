"""What the desktop offers: start at login, keeping awake, and the battery."""
