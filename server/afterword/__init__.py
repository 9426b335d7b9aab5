"""Afterword: a real-time push server for AI agents."""
