from typing import Any

class Exact(float):
    text: str

def parse(data: bytes, *, exact: bool = False) -> Any: ...
