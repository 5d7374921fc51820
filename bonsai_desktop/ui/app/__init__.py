"""The application: its windows, menus, start and end."""
