"""Speech to text, for dictation and for attached recordings."""
