"""The stored lessons."""
