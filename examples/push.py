"""A server that pushes to its clients, over the connections that they opened: `python examples/push.py`."""

import asyncio

import bolt


@bolt.service("chat.Member")
class Member:
    """Served by each client."""

    def __init__(self, name: str) -> None:
        self._name = name

    async def hear(self, text: str) -> None:
        print(f"{self._name} hears: {text}")


@bolt.service("chat.Room")
class Room:
    def __init__(self, server: bolt.Server) -> None:
        self._server = server

    async def join(self) -> None:
        bolt.context().connection.attributes["joined"] = True

    async def say(self, text: str) -> int:
        """Returns how many members heard it. One that is slow or gone holds up no other."""
        members = [each for each in self._server.connections if "joined" in each.attributes]
        pushes = [each.with_options(timeout=1.0).proxy(Member).hear(text) for each in members]
        return (await asyncio.gather(*pushes, return_exceptions=True)).count(None)


def member(name: str, address: str) -> bolt.AsyncClient:
    client = bolt.AsyncClient(address)
    client.add(Member(name))
    return client


async def main() -> None:
    server = bolt.Server("127.0.0.1:0")
    server.add(Room(server))
    async with server, member("First", server.address) as first, member("Second", server.address) as second:
        for client in first, second:
            await client.proxy(Room).join()
        print("Heard by", await first.proxy(Room).say("hello"))


asyncio.run(main())
