"""Downloads and other requests to the outside world."""
