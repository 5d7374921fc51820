"""The OpenAI-compatible API. It needs no display, and never imports Qt."""
