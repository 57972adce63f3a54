"""How a cluster is reached: its nodes from the address, and all that is secret from the environment."""

import base64
import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field

from elastic_transport import NodeConfig
from elastic_transport.client_utils import url_to_node_config

from musiclink.core.errors import InputError

API_KEY, USER, PASSWORD, CA_FILE, TIMEOUT, RETRIES = (
    f"MUSICLINK_ELASTIC_{name}" for name in ("API_KEY", "USER", "PASSWORD", "CA_FILE", "TIMEOUT", "RETRIES")
)
# Stricter than the server, which would read a star or a comma as several indexes.
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*")


@dataclass(frozen=True)
class Access:
    url: str
    nodes: list[NodeConfig]
    timeout: int
    retries: int
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def to(cls, url: str) -> Access:
        """`url` is one node, or several joined by commas."""
        _check_holds_no_secret(url)
        url, headers = url.rstrip("/"), _credentials()
        scheme = url.partition("://")[0]
        nodes = [_node(node if "://" in node else f"{scheme}://{node}") for node in url.split(",")]
        if headers and any(node.scheme == "http" and not _is_loopback(node.host) for node in nodes):
            raise InputError(f"{url}: the credentials in the environment would travel unencrypted. Use https.")
        return cls(url, list(dict.fromkeys(nodes)), _number(TIMEOUT, 60, 1), _number(RETRIES, 10, 0), headers)

    def without_secrets(self, text: str) -> str:
        """A proxy's error page may quote the request's headers."""
        for secret in (*(header.split()[-1] for header in self.headers.values()), os.environ.get(PASSWORD)):
            text = text.replace(secret, "***") if secret else text
        return text


def split_address(address: str) -> tuple[str, str]:
    """The cluster's URL and the index's name."""
    _check_holds_no_secret(address)
    url, _, name = address.rstrip("/").rpartition("/")
    if url.endswith("/"):
        raise InputError(f"{address}: names no index. Add /NAME, as it was given to `musiclink index --name`.")
    check_name(name, 255)
    return url, name


def check_name(name: str, longest: int) -> None:
    if not _NAME.fullmatch(name) or len(name) > longest:
        raise InputError(
            f'"{name}" cannot name an index. Use up to {longest} lower-case letters, digits, dots, hyphens and'
            " underscores, beginning with a letter or a digit."
        )


def _check_holds_no_secret(url: str) -> None:
    """An address is printed in messages and reports, and other users see it in the list of processes."""
    if re.search("[@?#]", url):
        raise InputError(
            f"A cluster's address must hold no credentials and no parameters. Set {API_KEY}, or {USER} and {PASSWORD}."
        )


def _node(url: str) -> NodeConfig:
    try:
        node = url_to_node_config(url, use_default_ports_for_scheme=True)
    except ValueError:
        node = None
    if node is None or node.scheme not in ("http", "https"):
        raise InputError("A cluster's address looks like https://host:9200, or like several of them joined by commas.")
    if node.scheme == "http":
        return node
    authorities = os.environ.get(CA_FILE) or None
    try:
        ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise InputError(f"{authorities}: {CA_FILE} must name a readable file of PEM certificates.") from error
    return node.replace(verify_certs=True, ca_certs=authorities)


def _credentials() -> dict[str, str]:
    key, user, password = (os.environ.get(name, "") for name in (API_KEY, USER, PASSWORD))
    if (key and password) or bool(user) != bool(password):
        raise InputError(f"Set either {API_KEY}, or both {USER} and {PASSWORD}.")
    if password:
        return {"authorization": "Basic " + base64.b64encode(os.fsencode(f"{user}:{password}")).decode()}
    if key and not re.fullmatch(r"[A-Za-z0-9+/=_-]+", key.strip()):
        raise InputError(f'{API_KEY} must be the key in Base64, which Elasticsearch calls "encoded".')
    return {"authorization": f"ApiKey {key.strip()}"} if key else {}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _number(variable: str, default: int, least: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not re.fullmatch("[0-9]{1,6}", text) or int(text) < least:
        raise InputError(f"{variable} must be a whole number, {least} or more.")
    return int(text)
