"""Code that runs inside a package only."""
