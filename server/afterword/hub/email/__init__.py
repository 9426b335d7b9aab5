"""Replies that arrive by email."""
