"""Whether a share's territory takes in a line's, by CISAC's Territory Information System (TIS)."""

import functools
import re

from anyascii import anyascii
from music_metadata.territories.territory import Territory

from musiclink.core.resources import shipped_rules

_BUT_NOT = re.compile(r"\b(?:ex|excl|excluding|except)\b", re.IGNORECASE)


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", anyascii(name).lower()).lstrip("0")


def _known_territories() -> dict[str, frozenset[str]]:
    known: dict[str, frozenset[str]] = {}
    for territory in Territory.all_tis_n.values():
        countries = frozenset(country.tis_a for country in (territory.countries if territory.is_group else [territory]))
        names = (territory.tis_n, territory.tis_a, territory.tis_a_ext, territory.name, territory.official_name)
        known |= {_key(name): countries for name in names if name}
    aliases = shipped_rules("territories")["names"]
    return known | {_key(name): known[_key(code)] for code, names in aliases.items() for name in names}


_KNOWN = _known_territories()
WORLD = _KNOWN["world"]


@functools.lru_cache(maxsize=4096)
def countries_in(text: str | None) -> frozenset[str] | None:
    """From "DE", "2136", "Benelux", "DE|AT" or "World except US, CA". A blank is the world; None is not knowing."""
    if text is None:
        return WORLD
    named, *left_out = (_listed(part) for part in _BUT_NOT.split(text))
    if named is None or None in left_out:
        return None
    return named.difference(*filter(None, left_out)) or None


def _listed(text: str) -> frozenset[str] | None:
    # "Korea, Republic of" is one name.
    names = [text] if _key(text) in _KNOWN and not re.search(r"[|;]", text) else re.split(r"[|,;]", text)
    if not all(_key(name) in _KNOWN for name in names):
        return None
    return frozenset().union(*(_KNOWN[_key(name)] for name in names))


def covers(claimed: str | None, used: str | None) -> bool | None:
    """None where it cannot be told: a name is not known, or the claim takes in only a part of where the use was."""
    claim, use = countries_in(claimed), countries_in(used)
    if claim == WORLD or (claimed and used and claimed.casefold() == used.casefold()):
        return True
    if claim is None or use is None:
        return None
    if use <= claim:
        return True
    return False if use.isdisjoint(claim) else None
