"""One module for each Python system that is measured. A process imports only the one that it runs.

- `serve(port, body, **options)` echoes until the process ends.
- `await connect(ports, body, **options)` gives the function that tasks await to make a call.
- `connect_threads(ports, body, threads, **options)` gives a blocking function for each thread.
"""

HOST = "127.0.0.1"
