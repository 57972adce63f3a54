"""Named tokens, with which a team's people and programs reach a server. The store keeps only their hashes."""

import hashlib
import secrets
from dataclasses import dataclass

from musiclink.core.errors import InputError
from musiclink.store.connection import Connection
from musiclink.store.decisions import now, voter_of

TABLES = (
    """CREATE TABLE tokens (
        hash TEXT PRIMARY KEY,  -- of the token's address key
        owner TEXT NOT NULL, may_look_up INTEGER NOT NULL, may_review INTEGER NOT NULL,
        made_at TEXT NOT NULL, revoked_at TEXT
    )""",
)
LONGEST_NAME = 100


@dataclass(frozen=True)
class Rights:
    owner: str
    may_look_up: bool
    may_review: bool


def new_token() -> str:
    # With a prefix, so that none opens with a hyphen, and a leaked one can be searched for.
    return f"ml_{secrets.token_urlsafe(32)}"


def address_key(token: str) -> str:
    """What stands for the token in an address. Addresses get saved and shared, so it serves for look-ups only."""
    return _hash(token)


def add_token(store: Connection, rights: Rights) -> str:
    owner, token = " ".join(rights.owner.split()), new_token()
    if not 0 < len(owner) <= LONGEST_NAME or not owner.isprintable():
        raise InputError(f"A token's name is 1 to {LONGEST_NAME} printable characters.")
    with store.writing():
        if _hashes_of(store, owner):
            raise InputError(f'{store.path}: "{owner}" has a token. `musiclink tokens revoke` makes way for a new one.')
        row = (_hash(address_key(token)), owner, rights.may_look_up, rights.may_review, now())
        store.insert("tokens", ("hash", "owner", "may_look_up", "may_review", "made_at"), [row])
    return token


def revoke_token(store: Connection, owner: str) -> None:
    with store.writing():
        if not (hashes := _hashes_of(store, owner)):
            raise InputError(f'{store.path}: "{owner}" has no token to revoke. `musiclink tokens list` has the names.')
        store.execute("UPDATE tokens SET revoked_at = ? WHERE hash = ?", now(), *hashes)


def all_tokens(store: Connection) -> list[tuple[Rights, str, str | None]]:
    """Each with when it was made, and when revoked."""
    rows = store.rows("SELECT owner, may_look_up, may_review, made_at, revoked_at FROM tokens ORDER BY rowid")
    return [(Rights(owner, bool(look_up), bool(review)), made, gone) for owner, look_up, review, made, gone in rows]


def rights_of(store: Connection, key: str) -> Rights | None:
    """Of the token with this `address_key`, unless it is unknown or revoked."""
    query = "SELECT owner, may_look_up, may_review FROM tokens WHERE hash = ? AND revoked_at IS NULL"
    rows = store.rows(query, _hash(key))
    return next((Rights(owner, bool(look_up), bool(review)) for owner, look_up, review in rows), None)


def _hashes_of(store: Connection, owner: str) -> list[str]:
    rows = store.rows("SELECT hash, owner FROM tokens WHERE revoked_at IS NULL")
    return [its_hash for its_hash, its_owner in rows if voter_of(its_owner) == voter_of(owner)]


def _hash(secret: str) -> str:
    """A token is 256 random bits, which no number of guesses finds, so a quick hash without salt is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()
