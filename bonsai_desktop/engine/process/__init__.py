"""One `llama-server` process, its log and its files."""
