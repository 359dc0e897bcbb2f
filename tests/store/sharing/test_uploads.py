"""Uploads to servers that misbehave. Each must end, in the whole object or in an error."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from emdata import EmdataError
from emdata.store.s3 import S3Path

pytest.importorskip("s3fs")

PATH = S3Path("bucket", ("shard",))


@contextmanager
def answering(statuses, monkeypatch):
    """A server that never says "100 Continue". Yields the bodies that it has read."""
    bodies, statuses = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        timeout = 5  # so that a client that holds its body back fails the test

        def do_PUT(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(next(statuses))
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        try:
            yield bodies
        finally:
            server.shutdown()


@pytest.mark.parametrize("size", [0, 300, 3_000_000])
@pytest.mark.parametrize("statuses", [[200], [500, 200]])
def test_every_try_sends_the_whole_body_unasked(monkeypatch, statuses, size):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", str(len(statuses)))
    data = np.random.default_rng(0).bytes(size)
    with answering(statuses, monkeypatch) as bodies:
        PATH.write_bytes(data)
    assert bodies == [data] * len(statuses)


def test_a_server_that_stops_reading_is_given_up(monkeypatch):
    monkeypatch.setattr("emdata.store.s3._UPLOAD_S", 0.5)
    monkeypatch.setattr("emdata.store.s3._SLOWEST_BYTES_PER_S", 1e9)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(EmdataError, match=r"shard: the server does not answer \(.* 1 s"):
            PATH.write_bytes(bytes(32 << 20))  # more than the sockets' buffers hold


def test_an_unknown_profile_is_named(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(EmdataError, match=r"profile \(absent\) could not be found"):
        PATH.write_bytes(b"")
