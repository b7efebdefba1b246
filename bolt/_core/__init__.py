"""The compiled engine, and the little Python that it calls. See docs/architecture.md."""
