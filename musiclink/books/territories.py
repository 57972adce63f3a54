"""Whether a share's territory takes in a line's, by CISAC's Territory Information System (TIS) and ISO 3166."""

import functools
import re

import iso3166
from anyascii import anyascii
from music_metadata.territories.territory import Territory

from musiclink.core.resources import shipped_rules

_BUT_NOT = re.compile(r"\b(?:ex|excl|excluding|except)\b", re.IGNORECASE)


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", anyascii(name).lower()).lstrip("0")


def _known_territories() -> dict[str, frozenset[str]]:
    rules = shipped_rules("territories")
    known = {
        _key(name): frozenset([country.alpha2])
        for country in iso3166.countries
        for name in (country.alpha2, country.alpha3, country.numeric, country.name, country.apolitical_name)
    }
    known |= {_key(part): frozenset([part]) for parts in rules["parts"].values() for part in parts}
    known |= {_key(code): frozenset(heirs) for code, heirs in rules["former"].items()}
    everywhere = frozenset().union(*known.values())
    for territory in Territory.all_tis_n.values():
        codes = [country.tis_a for country in (territory.countries if territory.is_group else [territory])]
        codes += [part for code in codes for part in rules["parts"].get(code, [])]
        names = (territory.tis_n, territory.tis_a, territory.tis_a_ext, territory.name, territory.official_name)
        known |= {
            _key(name): frozenset(codes).union(everywhere if territory.is_world else ()) for name in names if name
        }
    return known | {_key(name): known[_key(code)] for code, names in rules["names"].items() for name in names}


_KNOWN = _known_territories()
WORLD = _KNOWN["world"]
# TIS leaves out places such as Jersey and Curaçao, so it does not say whether its Europe or America has them.
_GROUPS = {_KNOWN[_key(territory.tis_n)] for territory in Territory.all_tis_n.values() if territory.is_group} - {WORLD}
_IN_NO_GROUP = WORLD.difference(*_GROUPS)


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


def _names_group(text: str) -> bool:
    return any(_KNOWN.get(_key(name)) in _GROUPS for part in _BUT_NOT.split(text) for name in re.split(r"[|,;]", part))


def covers(claimed: str | None, used: str | None) -> bool | None:
    """None where it cannot be told: a name is not known, or the claim takes in only a part of where the use was."""
    claim, use = countries_in(claimed), countries_in(used)
    if claim == WORLD or (claimed and used and claimed.casefold() == used.casefold()):
        return True
    if claim is None or use is None:
        return None
    if use <= _IN_NO_GROUP and _names_group(claimed or ""):
        return None
    if use <= claim:
        return True
    return False if use.isdisjoint(claim) else None
