"""Where a server listens, and by which names it may be reached."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from musiclink.core.errors import InputError

LOOPBACK = "127.0.0.1"
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, kw_only=True)
class Address:
    """docs/guides/serve.md explains each, under the option of the same name."""

    host: str = LOOPBACK
    port: int = 0
    url: str | None = None
    certificate: str | None = None
    key: str | None = None
    behind_proxy: bool = False

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise InputError("--key needs its --certificate.")
        if not is_loopback(self.host) and not (self.certificate or self.behind_proxy):
            raise InputError(
                f"On {self.host}, tokens and usage would cross the network unencrypted. Give --certificate and --key,"
                " or --behind-proxy if a proxy in front of musiclink does the TLS."
            )
        if not self.url and (self.behind_proxy or self.host in ("", "0.0.0.0", "::")):
            raise InputError("Give --url, the address that clients will use, such as https://links.example.org.")
        if self.url and not (is_origin(self.url) and (self.url.startswith("https:") or is_local(self.url))):
            raise InputError(f"--url {self.url}: must be like https://links.example.org:8443, with no path.")

    @property
    def is_shared(self) -> bool:
        """Whether other machines may reach it."""
        return self.behind_proxy or not is_loopback(self.host) or bool(self.url and not is_local(self.url))

    def origins(self, port: int) -> list[str]:
        """As browsers write them. The first is the one to tell users."""
        scheme = "https" if self.certificate else "http"
        names = [f"[{self.host}]" if ":" in self.host else self.host, *["localhost"] * is_loopback(self.host)]
        own = [f"{scheme}://{name}:{port}" for name in names]
        return [_plainly(url) for url in ([self.url] if self.url else []) + own]

    def bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        # With the protocol named, asyncio turns Nagle's delay off on each connection.
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            # On Windows the option would let two servers share a port, where here it only eases a restart.
            listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
            listener.bind((self.host, self.port))
        except OSError as error:
            listener.close()
            raise InputError(f"Port {self.port} on {self.host} cannot be used: {error.strerror}.") from error
        return listener


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or parts.username)
        return parts.scheme in _USUAL_PORTS and bool(parts.hostname) and parts.port != 0 and is_bare
    except ValueError:
        return False


def is_local(url: str) -> bool:
    return is_origin(url) and is_loopback(urlsplit(url).hostname)


def _plainly(url: str) -> str:
    parts = urlsplit(url.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(f':{_USUAL_PORTS[parts.scheme]}')}"
