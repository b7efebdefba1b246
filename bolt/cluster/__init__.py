"""The servers that a client knows, and the choice among them."""
