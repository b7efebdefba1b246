"""The two clients, and how they connect."""
