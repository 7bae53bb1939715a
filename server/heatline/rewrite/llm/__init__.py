"""Candidates from a language model, at OpenAI or any endpoint that speaks its protocol."""
