"""The server: listening, accepting, draining and worker processes."""
