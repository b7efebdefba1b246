class ReadPrefix:
    data: bytes

class Reader: ...
