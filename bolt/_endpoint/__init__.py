"""What a client and a server share: connections, heartbeats, tracers and a handler's context."""
