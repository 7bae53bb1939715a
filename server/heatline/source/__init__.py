"""Read, parse, outline and match the user's files."""
