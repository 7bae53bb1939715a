"""Start the program's process, and watch it from outside."""
