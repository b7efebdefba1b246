"""Tracers for OpenTelemetry, Prometheus and `logging`. Each module imports only its own library."""
