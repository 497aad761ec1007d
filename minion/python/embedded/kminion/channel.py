"""The two pipes to kminion. They are not standard input and output, so a module may print what it likes."""

import contextlib
import importlib
import json
import os
import threading
from typing import Any, Callable, Dict, Iterator, Optional

from kminion import values
from kminion.guard import guard

Message = Dict[str, Any]

REQUESTS, REPLIES = 3, 4


class Channel:
    """Either side may answer a question with a question of its own, to any depth."""

    def __init__(self, handle: Callable[[Message], Message]) -> None:
        for descriptor in (REQUESTS, REPLIES):
            os.set_inheritable(descriptor, False)
        self._reader, self._writer = os.fdopen(REQUESTS, "rb"), os.fdopen(REPLIES, "wb")
        self._handle = handle
        self._turn = threading.RLock()  # a module's threads take turns, and only while kminion waits for a reply
        self._process = os.getpid()

    def serve(self) -> None:
        """Answers requests until kminion closes the pipe."""
        with self._turn:
            for request in iter(self._receive, None):
                with self._others_may_ask():
                    reply = self._handle(request)
                self._send(reply)

    @contextlib.contextmanager
    def _others_may_ask(self) -> Iterator[None]:
        self._turn.release()
        try:
            yield
        finally:
            self._turn.acquire()

    def ask(self, op: str, **fields: Any) -> Any:
        """Returns kminion's answer, decoded."""
        return values.decode(self.ask_encoded(op, **fields))

    def ask_encoded(self, op: str, **fields: Any) -> Any:
        if os.getpid() != self._process:
            raise RuntimeError("a forked process cannot call kminion")
        with self._turn:
            self._send(dict(fields, op=op))
            message = self._receive()
            while message is not None and message["op"] != "reply":
                self._send(self._handle(message))
                message = self._receive()
        if message is None:
            raise SystemExit("kminion has gone")
        failure = message.get("failure")
        if failure and failure.get("held"):
            guard.hold(failure["message"])
        if failure:
            raise importlib.import_module("salt.exceptions").CommandExecutionError(failure["message"])
        return message.get("value")

    def _receive(self) -> Optional[Message]:
        line = self._reader.readline()
        return json.loads(line) if line else None

    def _send(self, message: Message) -> None:
        if os.getpid() != self._process:  # a module has forked, and its child has returned
            os._exit(0)
        self._writer.write(json.dumps(message).encode() + b"\n")
        self._writer.flush()
