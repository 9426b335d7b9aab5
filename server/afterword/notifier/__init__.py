"""Telling the person who left."""
