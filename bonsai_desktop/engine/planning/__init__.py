"""From model, hardware, build and settings to a launch. Everything here is pure."""
