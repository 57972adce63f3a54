"""`musiclink serve`: look-ups over HTTP. `review` shares its options."""

import functools
import getpass
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from musiclink.cli.settings import Command, matching_options
from musiclink.core.errors import InputError
from musiclink.core.schemas import DEFAULT_STORE

if TYPE_CHECKING:
    from musiclink.linking.settings import Settings
    from musiclink.server.address import Address

TOKEN_VARIABLE = "MUSICLINK_TOKEN"
SHORTEST_SHARED_TOKEN = 20

reviewer_option = click.option(
    "--reviewer", default=getpass.getuser, metavar="NAME", help="Who is deciding.  [default: your login name]"
)
votes_option = click.option(
    "--votes", type=click.IntRange(1, 999), default=1, show_default=True, help="How many reviewers must agree."
)
_ADDRESS_OPTIONS: dict[str, Callable[[Command], Command]] = {
    "port": click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]"),
    "host": click.option(
        "--host", default="127.0.0.1", show_default=True, help="Another address needs named tokens, and TLS or a proxy."
    ),
    "url": click.option(
        "--url", metavar="URL", help="The address that clients use, such as https://links.example.org."
    ),
    "certificate": click.option("--certificate", metavar="FILE", help="A PEM certificate, to serve over TLS."),
    "key": click.option("--key", metavar="FILE", help="The certificate's key, unless that file holds it too."),
    "behind_proxy": click.option("--behind-proxy", is_flag=True, help="A proxy at --url does the TLS."),
}


def address_options(command: Command) -> Command:
    """Adds the options above, and hands the command `address` in their place."""

    @functools.wraps(command)
    def with_address(*arguments: Any, **given: Any) -> Any:
        from musiclink.server.address import Address

        address = Address(**{name: given.pop(name) for name in _ADDRESS_OPTIONS})
        return command(*arguments, address=address, **given)

    for option in reversed(_ADDRESS_OPTIONS.values()):
        with_address = option(with_address)  # type: ignore[assignment]
    return with_address


def own_token(address: Address, store: Path | None, given: str | None = None) -> str | None:
    """The token with every right. None is made for a server that other machines reach, where tokens have owners."""
    from musiclink.store.database import DecisionStore
    from musiclink.store.tokens import all_tokens, new_token

    if given and not (given.isascii() and given.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} is sent in a header, so it must be printable ASCII.")
    if not address.is_shared:
        return given or new_token()
    if given and len(given) < SHORTEST_SHARED_TOKEN:
        raise InputError(
            f"{TOKEN_VARIABLE} could be guessed. On a network it needs {SHORTEST_SHARED_TOKEN} characters."
        )
    if given:
        return given
    if store and store.exists():
        with DecisionStore(store, read_only=True) as opened:
            if any(revoked_at is None for _, _, revoked_at in all_tokens(opened)):
                return None
    raise InputError("A server that other machines reach needs named tokens. `musiclink tokens add NAME` makes one.")


@click.command()
@click.argument("catalogue")
@address_options
@reviewer_option
@votes_option
@matching_options
def serve(catalogue: str, address: Address, reviewer: str, votes: int, settings: Settings) -> None:
    """Link lines to the CATALOGUE over HTTP, for programs and OpenRefine.

    Clients send the token in MUSICLINK_TOKEN, the one that is printed if that is unset, or a named one.
    """
    from musiclink.cli.display import progress_bars
    from musiclink.live import LiveLinker
    from musiclink.server.backend import Backend
    from musiclink.server.running import run
    from musiclink.store.tokens import address_key

    has_store = not click.get_current_context().params["no_decisions"]
    store = Path(settings.decisions or DEFAULT_STORE) if has_store else None
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    token = own_token(address, store, given)

    def announce(url: str) -> None:
        click.echo(url if given or not token else f"{url}\nToken: {token}")
        click.echo(f"The API is described at {url}/docs. Ctrl+C stops.", err=True)
        if token and not address.is_shared:
            click.echo(f"For OpenRefine: {url}/openrefine/{address_key(token)}", err=True)

    with address.bind() as listener:
        with progress_bars() as progress:
            live = LiveLinker(catalogue, progress=progress, **vars(settings))
        run(Backend(live, store, token, reviewer, votes), address, listener, announce)
