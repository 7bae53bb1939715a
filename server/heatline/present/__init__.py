"""Units and phrases, written once for every front end."""
