"""The life of the process, and what surrounds each request."""

import faulthandler
import logging
import os
import select
import shutil
import signal
import sys
import threading
import time
from typing import Any, Optional

from kminion import values
from kminion.channel import REQUESTS, Channel, Message
from kminion.failures import Failures
from kminion.guard import guard
from kminion.requests import Requests
from kminion.run import Run

SCRATCH = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Server:
    def __init__(self) -> None:
        self.channel = Channel(self._handle)
        self._failures = Failures(os.path.join(SCRATCH, "tree"))
        self._run: Optional[Run] = None
        self._requests: Optional[Requests] = None

    def _handle(self, request: Message) -> Message:
        if self._run is None:
            self._run = Run(SCRATCH, self.channel, self._failures, request["hello"])
            self._requests = Requests(self._run, self._failures)
        run = self._run
        outer = guard.active, guard.held, dict.get(run.opts, "test"), run.context_used
        guard.held, run.context_used = None, False
        try:
            _adopt(run, request["setting"])
            reply: Message = getattr(self._requests, request["op"])(request)
            if guard.held:
                raise guard.held
        except BaseException as error:
            reply = {"failure": self._failures.describe(guard.held or error)}
        reply.update(op="reply", context_used=run.context_used)
        guard.active, guard.held = outer[0] or (run.staged and guard.active), outer[1]
        run.opts.update(test=outer[2])
        run.context_used = run.context_used or outer[3]
        return reply


def _adopt(run: Run, setting: Message) -> None:
    """Takes over what templates and states may have changed since the last request."""
    run.pillar.expire()
    if setting.get("after_state"):
        run.retry()
    if setting.get("grains"):
        run.grains.clear()
        run.grains.update(values.decode(setting["grains"]))
    run.opts.update(values.decode(setting["opts"]), grains=run.grains, pillar=run.pillar, hash_type="sha256")
    for name, text in (setting.get("environment") or {}).items():
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text
    if run.staged:
        guard.activate()


def _end_with_kminion() -> None:
    """Ends a process that is at work when kminion dies."""
    closed = select.poll()
    closed.register(os.dup(REQUESTS), 0)
    closed.poll()
    time.sleep(1)  # for an ordinary exit
    guard.active = False
    shutil.rmtree(SCRATCH, ignore_errors=True)
    os._exit(1)


def _log_nothing(*_args: Any, **_kwargs: Any) -> None:
    pass


def main() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != SCRATCH]
    sys.stdout = sys.stderr = open(2, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
    for level in ("trace", "garbage", "profile"):  # which Salt adds to every logger
        setattr(logging.Logger, level, _log_nothing)
    faulthandler.enable()  # so that kminion can tell where a crash or a hang was
    faulthandler.register(signal.SIGTERM, chain=True)
    server = Server()
    threading.Thread(target=_end_with_kminion, daemon=True).start()
    server.channel.serve()
    guard.active = False
    shutil.rmtree(SCRATCH, ignore_errors=True)
