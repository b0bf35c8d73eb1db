"""A PostgreSQL server of the test's own, with Debezium's embedded engine reading its log."""

import base64
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from deploy.kafka.broker import free_port, java
from tailrace.core.records import Message
from tests.support import ROOT, wait_for
from tests.tools import require

DEBEZIUM = ROOT / "deploy" / "debezium"


def program(name):
    """Debian keeps the server's programs off the PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or require(name)


class Database:
    def __init__(self, folder):
        self.port, self.folder = free_port(), folder

    def run(self, statements, check=True):
        address = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        command = [program("psql"), "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=1", address]
        return subprocess.run(command, input=statements, stdout=subprocess.PIPE, text=True, check=check).stdout.strip()


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def postgres():
    # The server refuses to run as root.
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **owner}
        setup = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([program("initdb"), *setup, "data"], check=True, **options)
        database = Database(folder)
        settings = [f"--port={database.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        with running([program("postgres"), "-D", "data", "-F", "--wal_level=logical", *settings], **options):
            wait_for(lambda: database.run("select 1", check=False))
            yield database


@contextmanager
def debezium(database):
    """Yield the messages of the snapshot and then of each change, once the engine follows the log."""
    settings = {
        "name": "shop",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "database.hostname": "127.0.0.1",
        "database.port": database.port,
        "database.user": "postgres",
        "database.dbname": "postgres",
        "plugin.name": "pgoutput",
        "topic.prefix": "shop",
        "poll.interval.ms": 50,
    }
    require("javac")
    require("mvn")
    command = java(str(DEBEZIUM / "Capture.java"), pom=DEBEZIUM / "pom.xml")
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        with engine.stdin:
            engine.stdin.writelines(f"{name}={value}\n" for name, value in settings.items())
        wait_for(lambda: engine.poll() is not None or database.run("select 1 from pg_replication_slots where active"))
        yield map(message, engine.stdout)


def message(line):
    topic, key, value, *headers = line.split()
    named = {name: decoded(text) for name, text in (header.split(":") for header in headers)}
    return Message(topic, decoded(value), decoded(key), named, 0)


def decoded(text):
    return None if text == "-" else base64.b64decode(text)
