"""Long runs that the test suite has no time for: `python -m tests.soak --help`."""
