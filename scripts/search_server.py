"""Runs OpenSearch on 127.0.0.1, for tests and trials. It has no passwords, and its data is thrown away when it stops.

python scripts/search_server.py [--nodes 2] [--port 9200] [--heap 4g]

The first run installs conda-forge's build with micromamba, into the folder that MUSICLINK_CACHE names.
"""

import argparse
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

VERSION = "3.5.0"
HOST = "127.0.0.1"
MODULES = ("transport-netty4", "mapper-extras")
START_SECONDS = 240
GET_MICROMAMBA = '"${SHELL}" <(curl -L https://micro.mamba.pm/install.sh)'
# OpenSearch refuses to run as root, so root runs it as nobody, who cannot read root's home.
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
CACHE = Path(
    os.environ.get("MUSICLINK_CACHE") or Path("/var/cache" if IS_ROOT else Path.home() / ".cache", "musiclink")
)
# A test's server is gone before the optimising compiler would have paid for itself.
SHORT_LIVED = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=128m")
LOGGING = """\
appender.console.type = Console
appender.console.name = console
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
"""


@dataclass(frozen=True)
class Node:
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def stop(self) -> None:
        """Without warning, as in a power cut."""
        self.process.kill()
        self.process.wait()


def installed() -> Path:
    prefix = CACHE / f"opensearch-{VERSION}"
    if not (prefix / "installed").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Installing OpenSearch needs micromamba on PATH. Run:\n\n    {GET_MICROMAMBA}")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, f"opensearch={VERSION}"], check=True)
        (prefix / "installed").touch()
    return prefix


@contextmanager
def running(
    count: int = 1, *, port: int | None = None, heap: str = "400m", flags: Sequence[str] = SHORT_LIVED
) -> Iterator[list[Node]]:
    """The nodes of one cluster, once all have joined it. The first is its manager."""
    prefix, ports = installed(), _free_ports(2 * count)
    http_ports, inner_ports = range(port, port + count) if port else ports[:count], ports[count:]
    with ExitStack() as stack:
        nodes = []
        for number in range(count):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="musiclink-opensearch-")))
            settings = {
                "cluster.name": f"musiclink-{inner_ports[0]}",
                "cluster.initial_cluster_manager_nodes": ["node-0"],
                "cluster.routing.allocation.disk.threshold_enabled": False,
                "discovery.seed_hosts": [f"{HOST}:{inner_ports[0]}"],
                "node.name": f"node-{number}",
                "node.roles": ["data"] if number else ["data", "cluster_manager"],
                "network.host": HOST,
                "http.port": http_ports[number],
                "transport.port": inner_ports[number],
            }
            process = _start(prefix, home, settings, [f"-Xms{heap}", f"-Xmx{heap}", *flags])
            nodes.append(Node(http_ports[number], process, home / "log"))
            stack.callback(nodes[-1].stop)
        _wait_for(nodes, f"musiclink-{inner_ports[0]}")
        yield nodes


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _start(prefix: Path, home: Path, settings: dict, flags: Sequence[str]) -> subprocess.Popen:
    """Java is called directly, on a home with two modules: OpenSearch's own launcher takes several times as long."""
    package = prefix / "libexec" / "opensearch"
    for folder in ("config", "plugins", "tmp"):
        (home / folder).mkdir()
    for module in MODULES:
        shutil.copytree(package / "modules" / module, home / "modules" / module)
    (home / "lib").symlink_to(package / "lib")
    (home / "bin").symlink_to(package / "bin")
    (home / "config" / "opensearch.yml").write_text(json.dumps(settings))
    (home / "config" / "log4j2.properties").write_text(LOGGING)
    if IS_ROOT:
        for path in (home, home / "config", home / "tmp"):
            os.chown(path, NOBODY, NOBODY)
    command = [
        *(prefix / "lib" / "jvm" / "bin" / "java", *flags, "-XX:+UseSerialGC", "--enable-native-access=ALL-UNNAMED"),
        f"-Xbootclasspath/a:{next((package / 'agent').glob('opensearch-agent-bootstrap-*.jar'))}",
        *(f"-Djava.io.tmpdir={home / 'tmp'}", "-Dlog4j2.disable.jmx=true"),
        *(f"-Dopensearch.path.home={home}", f"-Dopensearch.path.conf={home / 'config'}"),
        *("-Dopensearch.distribution.type=tar", "-Dopensearch.bundled_jdk=true"),
        *("-cp", package / "lib" / "*", "org.opensearch.bootstrap.OpenSearch"),
    ]
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
    with (home / "log").open("wb") as log:
        return subprocess.Popen(command, cwd=home, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **user)


def _wait_for(nodes: Sequence[Node], cluster_name: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    for node in nodes:
        while _members(node) != (cluster_name, len(nodes)):
            if time.monotonic() > deadline or any(other.process.poll() is not None for other in nodes):
                logs = "\n".join(other.log.read_text()[-3000:] for other in nodes)
                raise RuntimeError(f"OpenSearch did not start:\n{logs}")
            time.sleep(0.2)


def _members(node: Node) -> tuple[str | None, int | None]:
    connection = HTTPConnection(HOST, node.port, timeout=5)
    try:
        connection.request("GET", "/_cluster/health")
        health = json.load(connection.getresponse())
        return health.get("cluster_name"), health.get("number_of_nodes")
    except OSError:
        return None, None
    finally:
        connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, choices=(1, 2), default=1)
    parser.add_argument("--port", type=int, help="the first node's; by default a free one")
    parser.add_argument("--heap", default="1g", help="each node's memory")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster = running(arguments.nodes, port=arguments.port, heap=arguments.heap, flags=())
    with suppress(KeyboardInterrupt), cluster as nodes:
        print(",".join(node.url for node in nodes), flush=True)
        for node in nodes:
            node.process.wait()


if __name__ == "__main__":
    main()
