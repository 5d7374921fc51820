"""Turns the engine's completions into the reply that the client's protocol expects."""
