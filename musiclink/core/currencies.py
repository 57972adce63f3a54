"""The currencies of ISO 4217, their signs, and how many decimals each is paid and shown in."""

from iso4217 import raw_table

from musiclink.core.resources import shipped_rules

USUAL_DECIMALS = 2

_RULES = shipped_rules("currencies")
# Gold, the testing code and their like have no decimals, and nobody is paid in them.
_DECIMALS = {code: int(units) for code, entry in raw_table.items() if (units := str(entry["CcyMnrUnts"])).isdigit()}

CODES = frozenset([*_DECIMALS, *_RULES["retired"]])
SIGNS: dict[str, list[str]] = _RULES["signs"]
NAMES: dict[str, str] = _RULES["names"]
OTHER_DECIMALS = {code: decimals for code, decimals in _DECIMALS.items() if decimals != USUAL_DECIMALS}


def decimals_of(currency: str | None) -> int:
    return OTHER_DECIMALS.get(currency or "", USUAL_DECIMALS)
