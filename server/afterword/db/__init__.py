"""The database, which holds all that must last: PostgreSQL or SQLite, behind one small interface."""
