"""One key combination that works in every program. The system reports that one and no other.

Each system's module has `hold(key, on_held, on_press)`, which keeps the key until it is cancelled.
"""
