class ReadPrefix:
    data: bytes
