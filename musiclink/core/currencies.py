"""How many decimals a currency is paid and shown in."""

from musiclink.core.resources import shipped_rules

USUAL_DECIMALS = 2
OTHER_DECIMALS = {
    code: int(decimals) for decimals, codes in shipped_rules("currencies")["decimals"].items() for code in codes
}


def decimals_of(currency: str | None) -> int:
    return OTHER_DECIMALS.get(currency, USUAL_DECIMALS)
