"""Backbones, engines and imprinting rules."""

import os

# PyTorch reads this as it loads. Its idle threads otherwise spin for milliseconds after every operation, and on busy
# cores each then waits for the other's time slice to end.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
