"""Afterword and its peers under one load. docs/performance.md has the method."""
