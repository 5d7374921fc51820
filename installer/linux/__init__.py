"""The .deb and the .tar.gz."""
