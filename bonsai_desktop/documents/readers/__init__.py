"""From the bytes of a file to what a model can be given. The decoders run in a worker."""
