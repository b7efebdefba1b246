from ssl import MemoryBIO, SSLObject

class Tls:
    def __init__(self, ssl_object: SSLObject, incoming: MemoryBIO, outgoing: MemoryBIO) -> None: ...
