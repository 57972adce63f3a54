"""`musiclink tokens`: who may reach `serve` and `review`."""

import click

from musiclink.cli.review import store_option


@click.group()
def tokens() -> None:
    """Make, list and revoke the named tokens of a team."""


@tokens.command()
@click.argument("name")
@click.option("--look-up", "may_look_up", is_flag=True, help="It may link lines and search works.  [the default]")
@click.option("--review", "may_review", is_flag=True, help="It may use the review page, and record decisions.")
@store_option
def add(name: str, may_look_up: bool, may_review: bool, store: str) -> None:
    """Print a new token for NAME, in whose name its decisions will be made. It is not shown again."""
    from musiclink.core.schemas import DEFAULT_STORE
    from musiclink.store.database import DecisionStore
    from musiclink.store.tokens import Rights, add_token, address_key

    rights = Rights(name, may_look_up or not may_review, may_review)
    with DecisionStore(store, create=store == DEFAULT_STORE) as opened:
        token = add_token(opened, rights)
    click.echo(token)
    click.echo(f"It is not shown again: {store} keeps only its hash.", err=True)
    if rights.may_look_up:
        click.echo(f"For OpenRefine, add this to the server's address: /openrefine/{address_key(token)}", err=True)


@tokens.command("list")
@store_option
def list_(store: str) -> None:
    """Show each token's owner and rights."""
    from musiclink.cli.display import console, table
    from musiclink.store.database import DecisionStore
    from musiclink.store.tokens import all_tokens

    with DecisionStore(store, read_only=True) as opened:
        rows = [
            (rights.owner, ", ".join(["look up"] * rights.may_look_up + ["review"] * rights.may_review), *times)
            for rights, *times in all_tokens(opened)
        ]
    console().print(table(("Name", "May", "Made", "Revoked"), rows))


@tokens.command()
@click.argument("name")
@store_option
def revoke(name: str, store: str) -> None:
    """Refuse NAME's token from now on, also on a server that is running. Their decisions stay."""
    from musiclink.cli.display import printable
    from musiclink.store.database import DecisionStore
    from musiclink.store.tokens import revoke_token

    with DecisionStore(store, create=False) as opened:
        revoke_token(opened, name)
    click.echo(f"The token of {printable(name)} is revoked.", err=True)
