"""Commands and settings: the only place that wires the roles together."""
