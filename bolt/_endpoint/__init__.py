"""What a client and a server share: connections, heartbeats, routing and executors."""
