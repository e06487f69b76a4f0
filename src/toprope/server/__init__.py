"""The doors for programs: MCP and HTTP. Both offer the same operations."""
