"""Drives the real app and engine through faults, and checks that nothing is lost."""
