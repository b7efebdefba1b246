from typing import Final

from bolt._driver import Driver
from bolt._endpoint.executor import Executor
from bolt._hooks import Hooks
from bolt.dispatch._request import Inbound, Processor
from bolt.dispatch._tasks import TaskPool
from bolt.serializers._format import Format

OUTCOMES: Final[tuple[str, ...]]

class Dispatcher(Inbound):
    tasks: Final[TaskPool]
    active: Final[int]
    outcomes: Final[dict[str, int]]
    def __init__(
        self,
        driver: Driver,
        processors: dict[bytes, Processor],
        executor: Executor,
        format: Format,
        hooks: Hooks | None,
    ) -> None: ...
