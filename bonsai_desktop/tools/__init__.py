"""What a model may ask the app to do. Each tool is one file."""
