"""Small things that any layer may use: the logger, background threads and fork handling."""
