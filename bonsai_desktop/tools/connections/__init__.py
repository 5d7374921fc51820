"""Tools of other programs, through the Model Context Protocol (MCP)."""
