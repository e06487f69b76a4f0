"""The requests that a server is working on. Each has a thread, and can be cancelled."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from toprope.system.cancellation import Cancelled, cancelled_when
from toprope.system.errors import Refusal

CLEAN_UP_SECONDS = 2


class Stopping(Refusal):
    def __init__(self) -> None:
        message = "the server is stopping; every finished result is in the ledger"
        super().__init__(message, "start it again, and repeat the request")


class Jobs:
    def __init__(self) -> None:
        self._running: dict[Future[object], threading.Thread] = {}
        self._stopping = False

    async def run(self, work: Callable[[], object]) -> object:
        """Return what `work` returns. Cancelling this call ends the commands that `work` runs."""
        if self._stopping:
            raise Stopping
        answer: Future[object] = Future()
        # A daemon, so that a thread that waits for a lock or a model cannot keep the process alive.
        thread = threading.Thread(target=self._work, args=[work, answer], daemon=True)
        self._running[answer] = thread
        thread.start()
        return await asyncio.wrap_future(answer)

    def _work(self, work: Callable[[], object], answer: Future[object]) -> None:
        # A request that was cancelled or refused has its answer already, and cannot get another.
        try:
            with suppress(Cancelled, InvalidStateError), cancelled_when(answer.done):
                answer.set_result(work())
        except BaseException as error:
            with suppress(InvalidStateError):
                answer.set_exception(error)
        finally:
            del self._running[answer]

    def stop(self) -> None:
        """Refuse every request, end its commands, and give its thread a moment to clean up."""
        self._stopping = True
        running = self._running.copy()
        for answer in running:
            with suppress(InvalidStateError):
                answer.set_exception(Stopping())
        deadline = time.monotonic() + CLEAN_UP_SECONDS
        for thread in running.values():
            thread.join(max(deadline - time.monotonic(), 0))
