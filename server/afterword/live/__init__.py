"""Redis, which carries only what is live. All of it can be lost at any moment."""
