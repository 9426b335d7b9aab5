"""Running agents and their tools."""
