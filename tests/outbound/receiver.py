"""A loopback HTTP server that records what it is sent, and a network that sends nothing."""

import socket
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from werkzeug import Request, Response
from werkzeug.serving import make_server


class Receiver:
    def __init__(self):
        self.requests, self.port = [], 0
        self.answer = lambda: Response(status=204)

    def __enter__(self):
        self.server = make_server("127.0.0.1", self.port, self._handle, threaded=True)
        self.port = self.server.port
        self.url = f"http://127.0.0.1:{self.port}/hook/s3cret"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    @contextmanager
    def down(self):
        self.__exit__()
        yield
        self.__enter__()

    def _handle(self, environ, start):
        request = Request(environ)
        self.requests.append(
            SimpleNamespace(url=request.url, headers=dict(request.headers), body=request.data)
        )
        return self.answer()(environ, start)


@contextmanager
def no_network(*answers):
    """Names resolve to each answer in turn, then to the last. Yields what would be dialled."""
    answers, dialled = list(answers), []

    def resolve(host, port, *_, **__):
        if host not in {"127.0.0.1", *answers}:
            host = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (host, port))]

    def connect(connection, address):
        sys.audit("socket.connect", connection, address)  # As the real one does first.
        dialled.append(address[0])
        raise ConnectionRefusedError

    with (
        mock.patch("socket.getaddrinfo", resolve),
        mock.patch("socket.socket.connect", connect),
        mock.patch.dict("os.environ", no_proxy="*"),
    ):
        yield dialled
