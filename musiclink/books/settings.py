"""Reads musiclink.toml. Every fault is told with the file and the key."""

import difflib
import glob
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from musiclink.books.job import Delivery
from musiclink.books.terms import Rules, Terms, check_territory, deduction_units, rate_units, to_units
from musiclink.catalogue import is_on_cluster
from musiclink.core.currencies import CODES
from musiclink.core.errors import InputError
from musiclink.core.schemas import SETTINGS_FILE, USAGE_FIELDS
from musiclink.formats import ReadOptions
from musiclink.linking.settings import Settings

PERIOD = "{period}"
_NUMBER = (int, Decimal)
_KINDS = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list", int: "a number"}
_PATHS = ("catalogue", "shares", "model", "rules", "aliases")
_DEFAULTS_OF_SOURCES = ("right", "territory", "currency")
_TOP: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(
        (*_PATHS, *_DEFAULTS_OF_SOURCES, "convert_to", "mlc_ids", "catalogue_encoding", "catalogue_sheet"), (str,)
    ),
    **dict.fromkeys(("deductions", "minimum_payout", "rates", "sources", "catalogue_columns"), (dict,)),
    **dict.fromkeys(("precision", "share_scale"), _NUMBER),
    "line_detail": (bool,),
}
_READING = ("encoding", "sheet", "decimal_mark", "date_order", "columns")
_SOURCE: dict[str, tuple[type, ...]] = {
    **dict.fromkeys((*_DEFAULTS_OF_SOURCES, *_READING, "pool_by", "pool_per", "pool_column", "sender_ids"), (str,)),
    **dict.fromkeys(("columns", "pools", "weights"), (dict,)),
    "files": (str, list),
    "publisher": (bool,),
    "royalty_rate": _NUMBER,
    "pool": (*_NUMBER, dict),
}
_KEY_OF_OPTION = {
    "column": "the source's columns",
    "catalogue-column": "catalogue_columns",
    **{key.replace("_", "-"): f"the source's {key}" for key in ("encoding", "sheet", "decimal_mark", "date_order")},
    **{key.replace("_", "-"): key for key in ("catalogue_encoding", "catalogue_sheet", "share_scale")},
}
_CHOICES: dict[str, tuple[object, ...]] = {
    "decimal_mark": (".", ","),
    "date_order": ("dmy", "mdy"),
    "pool_by": ("plays", "duration"),
    "share_scale": (1, 100, 200),
}


@dataclass(frozen=True)
class Society:
    """The file's contents, checked. Its paths are from its own folder."""

    path: Path
    given: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Society:
        path = folder / SETTINGS_FILE
        try:
            given = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
        except FileNotFoundError as error:
            raise InputError(f"{path}: is not there. `musiclink init` writes one.") from error
        except (OSError, ValueError) as error:
            hint = (
                " Write a path with / or in 'single quotes'."
                if "escape" in str(error).lower() or "hex" in str(error)
                else ""
            )
            raise InputError(f"{path}: cannot be read: {error}.{hint}") from error
        with _told_of(path):
            _check(given)
        return cls(path, given)

    def file(self, key: str) -> Any:
        if (name := self.given.get(key)) is None or is_on_cluster(name):
            return name
        if not (path := self.path.parent / name).exists():
            raise InputError(f"{self.path}: {key}: there is no {name}.")
        return path

    def linking(self) -> Settings:
        given = self.given
        options = ReadOptions(
            columns=given.get("catalogue_columns", {}),
            encoding=given.get("catalogue_encoding"),
            sheet=given.get("catalogue_sheet"),
            share_scale=given.get("share_scale"),
        )
        chosen = Settings(
            model=self.file("model"), rules=self.file("rules"), aliases=self.file("aliases"), catalogue_options=options
        )
        return replace(chosen, precision=float(given.get("precision", chosen.precision)))

    def rules(self, period: str, **others: Any) -> Rules:
        rates = self.given.get("rates", {})
        own = rates.get(period, {})
        if missing := {code for one in rates.values() if isinstance(one, dict) for code in one} - {*own, *rates}:
            raise InputError(
                f'{self.path}: rates: gives {min(missing)} for other periods. Give it under [rates."{period}"] too.'
            )
        rates = {code: rate for code, rate in rates.items() if not isinstance(rate, dict)} | own
        chosen = {
            key: self.given[key]
            for key in ("deductions", "minimum_payout", "mlc_ids", "line_detail")
            if key in self.given
        }
        convert_to = self.given.get("convert_to") if rates else None
        return Rules(
            rates=rates, convert_to=convert_to, catalogue_options=self.linking().catalogue_options, **chosen, **others
        )

    def deliveries(
        self, period: str, logs: Sequence[Any], is_paid: Callable[[Path], bool], /, **terms: Any
    ) -> tuple[list[Delivery], list[str]]:
        """One for each source, and one for each of the `logs` that is no source's; and notes.

        Without `logs`, the sources' patterns find them. A pattern without the period passes over what `is_paid`.
        """
        files: dict[str, list[Any]] = {name: [] for name in self.given.get("sources", {})}
        strays: list[Any] = []
        for log in logs or self._found(period, is_paid):
            owners = [name for name in files if isinstance(log, str | Path) and self._is_of(name, Path(log))]
            if len(owners) > 1:
                raise InputError(
                    f"{self.path}: sources.{owners[0]}.files and sources.{owners[1]}.files both take {log}."
                )
            (files[owners[0]] if owners else strays).append(log)
        deliveries = [self._delivery(name, period, found, terms) for name, found in files.items()]
        shared: dict[str, Any] = {key: self.given.get(key) for key in _DEFAULTS_OF_SOURCES} | terms
        for log in strays:
            name = Path(log).name if isinstance(log, str | Path) else None
            deliveries.append(Delivery(Terms(named_after=name, **shared), [log]))
        notes = [f"The source {name} has no log in {period}." for name, found in files.items() if not found]
        notes += [
            f"{log} is no source's file in {self.path}, so no source's settings apply." for log in strays if files
        ]
        return deliveries, notes

    def _patterns(self, source: str) -> list[str]:
        patterns = self.given["sources"][source]["files"]
        return [patterns] if isinstance(patterns, str) else patterns

    def _found(self, period: str, is_paid: Callable[[Path], bool]) -> list[Path]:
        found: dict[Path, None] = {}
        for pattern in (pattern for source in self.given.get("sources", {}) for pattern in self._patterns(source)):
            paths = self._matching(pattern.replace(PERIOD, glob.escape(period)))
            found |= dict.fromkeys(path for path in paths if PERIOD in pattern or not is_paid(path))
        return list(found)

    def _matching(self, pattern: str) -> list[Path]:
        """Less the files that Excel keeps beside an open workbook."""
        names = sorted(glob.glob(pattern, root_dir=self.path.parent, recursive=True))  # noqa: PTH207
        return [self.path.parent / name for name in names if not Path(name).name.startswith("~$")]

    def _is_of(self, source: str, log: Path) -> bool:
        """By the pattern, for any period. One without a folder takes such a name wherever it lies."""
        patterns = [pattern.replace(PERIOD, "*").replace("**.", "*.") for pattern in self._patterns(source)]
        if any("/" not in pattern and log.match(re.sub(r"\*+", "*", pattern)) for pattern in patterns):
            return True
        return any(path.resolve() == log.resolve() for pattern in patterns for path in self._matching(pattern))

    def _delivery(self, name: str, period: str, files: list[Any], terms: dict[str, Any]) -> Delivery:
        source = {key: self.given.get(key) for key in _DEFAULTS_OF_SOURCES} | self.given["sources"][name] | terms
        if isinstance(pools := source.get("pool"), dict):
            if files and period not in pools:
                raise InputError(f'{self.path}: sources.{name}.pool: has no fee for "{period}".')
            source["pool"] = pools.get(period)
        reading = {key: source.pop(key) for key in _READING if key in source}
        if "pool_column" in source:
            # Else a fee in a column called "Amount" would be taken for the line's own.
            reading["columns"] = {"amount": ""} | reading.get("columns", {})
        own = [*(source[key] for key in ("pool_per", "pool_column") if key in source), *source.get("weights", ())]
        options = ReadOptions(also_used=own, **reading)
        del source["files"]
        sender_ids = source.pop("sender_ids", None)
        return Delivery(Terms(source=name, usage_options=options, **source), files, sender_ids)


def in_its_terms(message: str) -> str:
    """A reader's advice names an option, which `distribute` does not have."""
    keys = [key for option, key in _KEY_OF_OPTION.items() if re.search(rf"(?<![\w-])--{option}\b", message)]
    return f"{message} In {SETTINGS_FILE} that is {' or '.join(keys)}." if keys else message


@contextmanager
def _told_of(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _check(given: dict[str, Any]) -> None:
    _check_table("", given, _TOP, required="catalogue")
    if not 0 < Decimal(given.get("precision", 1)) <= 1:
        raise InputError("precision: is a share, such as 0.99.")
    _check_columns("catalogue_columns", given.get("catalogue_columns", {}), None)
    deduction_units("deductions", _numbers("deductions", given.get("deductions", {})))
    for code in _numbers("minimum_payout", given.get("minimum_payout", {})):
        _check_currency(f"minimum_payout.{code}", code)
    if given.get("rates") and "convert_to" not in given:
        raise InputError('convert_to: is missing, and the rates need it, as in convert_to = "EUR".')
    for key, value in given.get("rates", {}).items():
        table, rates = (f"rates.{key}", value) if isinstance(value, dict) else ("rates", {key: value})
        for code, rate in _numbers(table, rates).items():
            _check_currency(f"{table}.{code}", code)
            rate_units(f"{table}.{code}", code, rate, given["convert_to"])
    for name, source in given.get("sources", {}).items():
        _check_kind(f"sources.{name}", source, (dict,))
        _check_source(f"sources.{name}", source)


def _check_source(key: str, source: dict[str, Any]) -> None:
    _check_table(f"{key}.", source, _SOURCE, required="files")
    for pattern in source["files"] if isinstance(source["files"], list) else ():
        _check_kind(f"{key}.files", pattern, (str,))
    _check_columns(f"{key}.columns", source.get("columns", {}), USAGE_FIELDS)
    for name in ("pool", "pools", "royalty_rate"):
        value = source.get(name, {})
        _numbers(*((f"{key}.{name}", value) if isinstance(value, dict) else (key, {name: value})))
    for column, weights in source.get("weights", {}).items():
        _check_kind(f"{key}.weights.{column}", weights, (dict,))
        _numbers(f"{key}.weights.{column}", weights)
    fees = [name for name in ("pool", "pools", "pool_column") if name in source]
    clashes = {
        "weights": not fees and "weigh a pool, and the source has none.",
        "pool_per": not fees and "needs the fees: pool, pools or pool_column.",
        "pools": "pool_per" not in source and "needs pool_per, the column that names each line's pool.",
        "pool_column": len(fees) > 1 and f"takes the fees from the log, so {fees[0]} cannot give them too.",
        "royalty_rate": (fees and "a log is valued by a rate or by a pool, not by both.")
        or (not 0 < source.get("royalty_rate", 1) <= 100 and "is a percentage above 0 and up to 100."),
    }
    for name, clash in clashes.items():
        if name in source and clash:
            raise InputError(f"{key}.{name}: {clash}")


def _check_table(prefix: str, table: dict[str, Any], kinds: dict[str, tuple[type, ...]], required: str) -> None:
    for name, value in table.items():
        key = prefix + name
        if name not in kinds:
            alike = difflib.get_close_matches(name, kinds, 1)
            hint = f"Did you mean {alike[0]}?" if alike else f"There are: {', '.join(sorted(kinds))}."
            raise InputError(f"{key}: is no setting. {'Put it above the first [table].' if name in _TOP else hint}")
        _check_kind(key, value, kinds[name])
        if name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"{key}: is one of {', '.join(map(repr, _CHOICES[name]))}.")
        if name == "territory":
            check_territory(key, value)
        if name in ("currency", "convert_to"):
            _check_currency(key, value)
    if required not in table:
        raise InputError(
            f'{prefix}{required}: is missing. Write {required} = "FILE"{"" if prefix else " above the first [table]"}.'
        )


def _check_kind(key: str, value: object, kinds: tuple[type, ...]) -> None:
    if type(value) not in kinds or value == "" or (isinstance(value, Decimal) and not value.is_finite()):
        raise InputError(f"{key}: must be {' or '.join(_KINDS[kind] for kind in kinds if kind in _KINDS)}.")


def _check_currency(key: str, code: str) -> None:
    if code.upper() not in CODES:
        raise InputError(f'{key}: "{code}" is no currency code, such as EUR.')


def _check_columns(key: str, columns: dict[str, Any], fields: Sequence[str] | None) -> None:
    for field, names in columns.items():
        if fields and field not in fields:
            raise InputError(f"{key}.{field}: is no field. There are: {', '.join(fields)}.")
        if not all(isinstance(name, str) for name in (names if isinstance(names, list) else [names])):
            raise InputError(f"{key}.{field}: must be a column's name in quotes, or a list of them.")


def _numbers(key: str, table: dict[str, Any]) -> dict[str, Any]:
    for name, value in table.items():
        if name in _TOP and type(value) not in _NUMBER:
            raise InputError(f"{key}.{name}: belongs above the first [table].")
        _check_kind(f"{key}.{name}", value, _NUMBER)
        if to_units(f"{key}.{name}", value) < 0:
            raise InputError(f"{key}.{name}: cannot be negative.")
    return table
