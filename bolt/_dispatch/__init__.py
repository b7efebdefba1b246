"""The handlers of a client or server, and the threads that `def` handlers run on."""
