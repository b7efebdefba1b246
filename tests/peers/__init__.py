"""The Java peer of tests/java, as Python objects and fixtures."""
