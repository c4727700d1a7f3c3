"""Whitened imprinting: moments of the lessons → 1×1 filters → a decoder that knows no class → edges."""
