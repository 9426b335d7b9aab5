"""Writing a run's events."""
