"""Connections on sockets: the two I/O drivers, and what watches over them."""
