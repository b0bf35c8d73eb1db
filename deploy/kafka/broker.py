"""Run one Apache Kafka node on loopback, from its makers' jars. Needs Java 17 or later, and Maven."""

import argparse
import base64
import os
import shutil
import socket
import subprocess
import sys
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def java(main_class: str, *arguments: str, pom: Path = HERE / "pom.xml") -> list[str]:
    """Return the command that runs a program on the jars that `pom` lists, fetching them the first time."""
    listing = pom.parent / "target" / "classpath"
    if not listing.exists() or listing.stat().st_mtime < pom.stat().st_mtime:
        print(f"Fetching the jars of {pom.parent.name.title()} with Maven...", file=sys.stderr)
        partial = listing.with_suffix(f".{os.getpid()}")
        goal = ["dependency:build-classpath", f"-Dmdep.outputFile={partial}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", str(pom), *goal], check=True)
        partial.replace(listing)
    logging = f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}"
    # On a small machine, the optimising compiler would take a whole core for the broker's first minutes.
    options = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    return ["java", *options, logging, "-cp", listing.read_text(), main_class, *arguments]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _logins(users: Mapping[str, str]) -> dict[str, object]:
    """`users` and the plain port may do anything. Later users, and subjects of unsigned tokens, need ACLs."""
    listener, modules = "listener.name.sasl_plaintext", "org.apache.kafka.common.security"
    return {
        "sasl.enabled.mechanisms": "SCRAM-SHA-256,OAUTHBEARER",
        f"{listener}.scram-sha-256.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        ),
        # With any value here, a connection ends when its token does.
        f"{listener}.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": ";".join(f"User:{name}" for name in ("ANONYMOUS", *users)),
    }


def prepare(
    folder: Path,
    port: int,
    sasl_port: int | None = None,
    users: Mapping[str, str] = {},
    changes: Mapping[str, object] = {},
) -> Sequence[str]:
    """Write the settings, format the storage if it is new, and return the command that runs the broker."""
    controller = f"127.0.0.1:{free_port()}"
    listeners = f"PLAINTEXT://127.0.0.1:{port}" + (f",SASL_PLAINTEXT://127.0.0.1:{sasl_port}" if sasl_port else "")
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
        "log.dirs": folder / "logs",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "share.coordinator.state.topic.replication.factor": 1,
        "share.coordinator.state.topic.min.isr": 1,
        "min.insync.replicas": 1,
        "group.initial.rebalance.delay.ms": 0,
        **(_logins(users) if sasl_port else {}),
        **changes,
    }
    folder.mkdir(parents=True, exist_ok=True)
    properties = folder / "server.properties"
    properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    if not (folder / "logs" / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        accounts = [f"--add-scram=SCRAM-SHA-256=[name={name},password={word}]" for name, word in users.items()]
        options = [f"--cluster-id={cluster}", f"--config={properties}", *accounts]
        subprocess.run(java("kafka.tools.StorageTool", "format", *options), check=True, stdout=subprocess.DEVNULL)
    return java("kafka.Kafka", str(properties))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, required=True, help="the folder that keeps the topics")
    options = parser.parse_args()
    if missing := missing_tools():
        sys.exit(f"Apache Kafka needs Java 17 or later and Maven. Not found: {', '.join(missing)}.")
    command = prepare(options.data.resolve(), options.port)
    print(f"Starting Kafka on 127.0.0.1:{options.port} with its data in {options.data}. Ctrl-C stops it.", flush=True)
    os.execvp(command[0], list(command))


if __name__ == "__main__":
    main()
