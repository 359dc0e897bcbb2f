"""Ctrl-C ends a command promptly, with 130 and no traceback, whatever it lands in."""

import _thread
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 130
_GRACE_S = 1.0  # for threads to finish their tasks, after the command has cleared up

_pressed = threading.Event()


def interrupted() -> bool:
    """Whether Ctrl-C was pressed within `ending_on_ctrl_c`."""
    return _pressed.is_set()


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """For the whole of a process, in its main thread."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a shell's background
        signal.signal(signal.SIGINT, _press)
    sys.unraisablehook = _press_again_if_lost
    try:
        yield
    except BaseException as error:
        finished = isinstance(error, SystemExit) and error.code != INTERRUPTED
        if finished or not interrupted():
            raise
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        print("Interrupted.", file=sys.stderr, flush=True)
        if "--json" in sys.argv:
            print(json.dumps({"error": "Interrupted."}))
        sys.stdout.flush()
        _later(_GRACE_S, lambda: os._exit(INTERRUPTED))
        sys.exit(INTERRUPTED)
    finally:
        if signal.getsignal(signal.SIGINT) is _press:  # only Python's own ending is left
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _press(*_: Any) -> None:
    _pressed.set()
    raise KeyboardInterrupt


def _press_again_if_lost(lost: Any) -> None:
    """Python drops an exception in a finalizer or a callback from C, as while Numba compiles."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        _later(0.05, _thread.interrupt_main)
    else:
        sys.__unraisablehook__(lost)


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
