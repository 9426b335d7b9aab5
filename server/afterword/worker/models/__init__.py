"""Calls to models: what they use, and how their providers' limits are waited out."""
