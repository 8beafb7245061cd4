"""Leave at once on Ctrl-C, since every file is safe against a kill. This module loads quickly."""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

HINTS: list[Callable[[], str]] = []  # they say how to go on


def stop_on_interrupt() -> None:
    """A thread waits for it, because a handler would wait for the running kernel to end."""
    heard, told = socket.socketpair()
    told.setblocking(False)

    def wait() -> None:
        while heard.recv(1)[0] != signal.SIGINT:
            pass
        _leave()

    try:
        threading.Thread(target=wait, daemon=True).start()
    except RuntimeError:  # the system allows no more threads
        signal.signal(signal.SIGINT, _leave)
    else:
        signal.set_wakeup_fd(told.detach())
        signal.signal(signal.SIGINT, lambda *_: None)


def _leave(*_: object) -> None:
    message = " ".join(["Stopped.", *(hint() for hint in HINTS)]).strip()
    show_cursor = "\x1b[?25h" if os.isatty(2) else ""
    with suppress(OSError):
        os.write(2, os.fsencode(f"{show_cursor}\n{message}\n"))
    os._exit(130)
