"""The `amwi` command."""
