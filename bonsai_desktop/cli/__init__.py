"""The `bonsai` command. It needs no display, and never imports Qt."""
