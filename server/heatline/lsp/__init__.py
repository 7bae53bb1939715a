"""The language server: runs profiles for an editor, and keeps their figures on the right lines."""
