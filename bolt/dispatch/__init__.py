"""The way in, for both ends: routing, the handler's context and the business executor."""
