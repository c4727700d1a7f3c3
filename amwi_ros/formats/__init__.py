"""Annotation files, bags and image encodings."""
