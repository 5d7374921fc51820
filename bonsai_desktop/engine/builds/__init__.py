"""Engine builds: which exist, which are installed, what each can do, and which to use."""
