"""A project's page, and what can be done with a project."""
