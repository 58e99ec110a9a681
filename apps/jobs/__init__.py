"""Work that is recorded in the database and leased to one worker at a time."""
