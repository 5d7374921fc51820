"""What the app needs from the computer: folders, settings, downloads, child processes."""
