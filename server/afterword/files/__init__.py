"""Bytes in a folder or in S3, and files as a model sees them."""
