"""The way out, for both ends: options, attempts and the calling methods."""
