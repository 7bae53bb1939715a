"""What every front end asks of a profile or a trace: open it, narrow it, and say what is hot."""
