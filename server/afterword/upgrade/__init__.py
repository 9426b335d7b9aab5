"""The only code that knows formats 1 and 2, in which Redis held the truth and a database was an optional copy."""
