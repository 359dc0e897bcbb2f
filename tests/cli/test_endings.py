"""How a command ends when it does not succeed."""

import json
import os
import subprocess
import sys

import pytest

import emdata

# A command that gets Ctrl-C in the given way, while a thread of a pool is at an endless task.
PRESSED = """
import signal, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import emdata.__main__, emdata.store

def plain():
    signal.raise_signal(signal.SIGINT)

def disguised():
    try:
        plain()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

class Swallower:
    def __del__(self):
        plain()

def swallowed():
    Swallower()
    while True:
        time.sleep(0.01)

def work(*_, **__):
    ThreadPoolExecutor(1).submit(threading.Event().wait)
    globals()[way]()

class Importer:
    def find_spec(self, name, *_):
        if name == "typer":
            plain()

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
way = sys.argv.pop(1)
if way == "starting":
    sys.meta_path.insert(0, Importer())
emdata.store.Store.gc = work
emdata.__main__.run()
"""


@pytest.mark.parametrize("way", ["plain", "disguised", "swallowed", "starting"])
def test_ctrl_c_exits_130_without_waiting_or_a_traceback(way):
    command = [sys.executable, "-c", PRESSED, way, "gc", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    assert json.loads(done.stdout) == {"error": "Interrupted."}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["lsit"], "lsit"),
        (["list", "--bogus"], "--bogus"),
        (["remove"], "REF"),
        (["verify", "--workers", "0"], "--workers"),
    ],
)
def test_a_usage_error_is_one_json_object(cli, words, cause):
    result = cli(*words, "--json")
    assert (result.code, cause in result.json["error"]) == (2, True)


def test_so_is_a_fault_of_our_own(cli, capsys, monkeypatch):
    monkeypatch.setattr(emdata.Store, "gc", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("gc", "--json")
    assert "ZeroDivisionError" in json.loads(capsys.readouterr().out)["error"]


def test_a_pipe_with_a_narrow_code_page_gets_all_the_text():
    command = [sys.executable, "-m", "emdata", "list", "--store", "船"]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, env=narrow)
    assert (done.returncode, rb"\u8239" in done.stdout) == (0, True)
