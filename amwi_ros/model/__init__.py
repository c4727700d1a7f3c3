"""Backbones, engines and imprinting rules."""
