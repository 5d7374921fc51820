"""What only the window needs of Markdown: streaming, chips, typesetting, HTML. No Qt in here."""
