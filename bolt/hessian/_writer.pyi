class WrittenPrefix:
    data: bytes

class Writer: ...
