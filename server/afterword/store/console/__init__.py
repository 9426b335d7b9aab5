"""What an operator sees: who asked, how far each run is and what was sent, but not what was said."""
