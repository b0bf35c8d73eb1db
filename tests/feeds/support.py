"""Feeds on threads of this process, made-up records for them, and a receiver of webhooks."""

import json
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from tailrace.core.records import Message
from tailrace.runtime.envelopes import AlertRecord


@contextmanager
def following(feed):
    thread = threading.Thread(target=feed.run, args=(stopping := threading.Event(),))
    thread.start()
    try:
        assert feed.loaded.wait(60)
        yield feed
    finally:
        stopping.set()
        thread.join()


def alert(name, type="performance_drift", pipeline="p", message="It fell.", topic="tailrace.alerts"):
    record = AlertRecord(name, pipeline, type, "a subject", message, 1, 0, "2026-03-01T00:00:00Z", None, {})
    return Message(topic, msgspec.json.encode(record), pipeline.encode(), partition=0)


def write(broker, messages):
    with closing(broker.writer("tailrace.test")) as writer:
        writer.commit(list(messages))


class Receiver(ThreadingHTTPServer):
    """`answer` is a status, or None to hang. It lists every request in `tried`, and those that it took in `taken`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/a-secret-path"
        self.answer, self.headers, self.tried, self.taken = 200, {}, [], []
        self.closing = threading.Event()

    def ids(self):
        return [json.loads(body)["id"] for _, body in self.taken]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, answer = self.rfile.read(int(self.headers["content-length"])), self.server.answer
        self.server.tried.append(time.monotonic())
        if answer is None:
            self.server.closing.wait()
            return
        if answer == 200:
            self.server.taken.append((self.headers, body))
        self.send_response(answer)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
