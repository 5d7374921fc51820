"""Charts that the app draws from the data of a result."""
