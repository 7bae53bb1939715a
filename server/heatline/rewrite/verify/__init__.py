"""The one verifier for every candidate: it replays both versions on a region's real inputs, and on changed ones."""
