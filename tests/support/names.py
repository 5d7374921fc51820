import os

# Windows allows no markup in a file's name.
MARKUP = "" if os.name == "nt" else "<b>"
