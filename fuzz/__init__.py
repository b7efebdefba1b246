"""Coverage-guided fuzzers for everything that reads a peer's bytes. docs/fuzzing.md has the method.

Each target is a module with `check(data)`, which raises on a fault, and `seeds()`.
"""

TARGETS = ("frames", "headers", "hessian", "envelopes")
