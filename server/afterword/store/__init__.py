"""What the roles ask of the database and the log, by subject. They never see a table or a key."""
