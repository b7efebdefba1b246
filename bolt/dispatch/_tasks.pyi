import asyncio

class TaskPool:
    def close(self) -> set[asyncio.Task[None]]: ...
