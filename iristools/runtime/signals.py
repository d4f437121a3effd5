"""Making Ctrl-C, SIGTERM and SIGHUP stop a command whenever they come, by an exception, so that outputs clean up."""

import os
import signal
import sys
import threading
import time
from typing import Any

NUDGE = signal.SIGURG  # harmless to a process that no longer handles it


def stop_on_signals() -> None:
    """Python misses a signal that comes just before a blocking read, and drops one that lands in a finaliser."""
    dropped: list[BaseException] = []

    def keep(unraisable: Any) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt | SystemExit):
            dropped.append(unraisable.exc_value)
        else:
            sys.__unraisablehook__(unraisable)

    def raise_again(*_: object) -> None:
        if dropped:
            raise dropped.pop()

    def nudge_after_a_signal(main: int) -> None:
        os.read(heard, 1)
        while True:
            time.sleep(0.05)
            signal.pthread_kill(main, NUDGE)

    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)
    sys.unraisablehook = keep
    signal.signal(NUDGE, raise_again)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=nudge_after_a_signal, args=(threading.get_ident(),), daemon=True).start()
