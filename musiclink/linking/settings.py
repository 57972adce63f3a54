"""From a run's settings to the Linker that they describe."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import polars as pl

from musiclink.catalogue import Catalogue, is_indexed
from musiclink.core.batch_store import fingerprint
from musiclink.core.errors import InputError
from musiclink.core.folders import checksum
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import BLOCKERS, MATCHER_NAMES
from musiclink.formats import ReadOptions, UsageLog, check_not_swapped, read_catalogue, read_table
from musiclink.formats.options import DEFAULTS
from musiclink.linking.pipeline import Linker
from musiclink.matching.decision import PRECISION
from musiclink.matching.matchers import MATCHERS, Matcher, MatcherMaker
from musiclink.matching.model import MODEL, Model
from musiclink.normalize import Normalizer
from musiclink.normalize.rules import load_rules
from musiclink.store.consensus import keyed, settled_aliases, with_news
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import ALIAS
from musiclink.store.ledger import last_closed
from musiclink.store.memory import ClosedBooks, Taught
from musiclink.store.stored_decisions import StoredDecisions
from musiclink.store.works import WorkFinder


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/guides/link.md explains each, under the option of the same name."""

    precision: float = PRECISION
    matcher: str | MatcherMaker = "cascade"  # one that is not in MATCHERS prints as its name
    blocker: str = "bm25"
    embedder: str | None = None
    vectors: str | Path | None = None
    model: str | Path | None = None
    rules: str | Path | None = None
    aliases: Any = None
    decisions: str | Path | None = None
    sender_ids: str | None = None
    spark: str | None = None
    usage_options: ReadOptions = DEFAULTS
    catalogue_options: ReadOptions = DEFAULTS


def open_linker(catalogue: Any, settings: Settings, progress: Progress = silent, log: UsageLog | None = None) -> Linker:
    """With a piece of the `log`, swapped arguments are caught before the catalogue is indexed."""
    model = Model.load(settings.model)
    matcher = _matcher(settings.matcher, model)
    rules = (
        catalogue.normalizer.rules
        if isinstance(catalogue, Catalogue) and not settings.rules
        else load_rules(settings.rules)
    )
    history, closed = _history(settings.decisions)
    normalizer = Normalizer(rules, _aliases(settings.aliases, history))
    progress("Opening the catalogue", 0, None)
    if not is_indexed(catalogue):
        catalogue = read_catalogue(catalogue, settings.catalogue_options)
        if log:
            check_not_swapped(log, catalogue)
    catalogue = Catalogue.open(catalogue, normalizer=normalizer)
    progress("Opening the catalogue", 1, 1)
    catalogue = _with_blocker(catalogue, settings, progress)
    decisions = None
    if settings.decisions is not None and history is not None:
        path, finder = Path(settings.decisions), WorkFinder(catalogue, normalizer)
        decisions = StoredDecisions(path, keyed(history, normalizer), finder, ClosedBooks(path, closed, finder))
    return Linker(catalogue, normalizer, model, matcher, settings.precision, settings.sender_ids, decisions)


def with_new_decisions(linker: Linker, settings: Settings) -> Linker:
    """The linker with the store's latest history, of which only the news is read. The same one if there is none."""
    if settings.decisions is None:
        return linker
    known, closed = (linker.decisions.history, linker.decisions.closed) if linker.decisions else (None, None)
    with DecisionStore(settings.decisions, read_only=True) as store:
        if known is not None and not store.continues(known):
            known = None
        revision = 0 if known is None else known["revision"].max() or 0
        last = last_closed(store)
        closed = closed if known is not None and closed and closed.last == last else None
        if closed and revision == store.last_revision():
            return linker
        news = keyed(store.history(cast(int, revision)), linker.normalizer)
    history = news if known is None else with_news(known, news)
    normalizer = linker.normalizer
    if known is None or ALIAS in news["kind"]:
        normalizer = Normalizer(normalizer.rules, _aliases(settings.aliases, history))
    path, finder = Path(settings.decisions), WorkFinder(linker.catalogue, normalizer)
    taught = linker.decisions.taught if linker.decisions and closed else Taught()
    decisions = StoredDecisions(path, history, finder, closed or ClosedBooks(path, last, finder), taught)
    return replace(linker, normalizer=normalizer, decisions=decisions)


def identity(linker: Linker, settings: Settings) -> str:
    """Linkers with the same identity score any pair alike."""
    catalogue, aliases = linker.catalogue, linker.normalizer.alias_table
    parts = (
        *(version("musiclink"), pl.__version__, checksum(MODEL.manifest(linker.model.folder))),
        *(str(settings.matcher), settings.blocker, settings.embedder, linker.normalizer.fingerprint),
        catalogue.version or fingerprint(catalogue.rows()),
        None if aliases is None else fingerprint(aliases.sort(pl.all())),
    )
    return fingerprint(pl.DataFrame([parts]))


def _matcher(chosen: str | MatcherMaker, model: Model) -> Matcher:
    if not isinstance(chosen, str):
        return chosen(model)
    if chosen not in MATCHERS:
        raise InputError(f'"{chosen}" is not a matcher. There are: {", ".join(MATCHER_NAMES)}.')
    return MATCHERS[chosen](model)


def _with_blocker(catalogue: Catalogue, settings: Settings, progress: Progress) -> Catalogue:
    if settings.blocker not in BLOCKERS:
        raise InputError(f'"{settings.blocker}" is not a blocker. There are: {", ".join(BLOCKERS)}.')
    if settings.blocker == "bm25":
        if settings.embedder or settings.vectors:
            raise InputError("An embedder and saved vectors serve only the blockers dense and hybrid.")
        return catalogue
    from musiclink.catalogue.blocking.dense import dense_blocker

    vectors = Path(settings.vectors) if settings.vectors else None
    hybrid = settings.blocker == "hybrid"
    return replace(
        catalogue,
        blocker=dense_blocker(
            catalogue.rows(), catalogue.blocker, catalogue.normalizer, hybrid, settings.embedder, vectors, progress
        ),
    )


def _history(path: str | Path | None) -> tuple[pl.DataFrame | None, int | None]:
    """Also gives the number of the last closed distribution."""
    if path is None:
        return None, None
    # Were a mistyped name to start an empty store, the run would quietly ignore every decision.
    with DecisionStore(path, read_only=True) as store:
        return store.history(), last_closed(store)


def _aliases(source: Any, history: pl.DataFrame | None) -> pl.DataFrame | None:
    tables = [] if source is None else [_alias_table(source)]
    if history is not None and not (decided := settled_aliases(history)).is_empty():
        tables.append(decided)
    return pl.concat(tables) if tables else None


def _alias_table(source: Any) -> pl.DataFrame:
    table = read_table(source).rename(lambda name: name.strip().lower())
    if not {"name", "alias"} <= set(table.columns):
        raise InputError(
            f"{source if isinstance(source, str | Path) else 'The aliases'}: needs the columns name and alias."
        )
    return table.select("name", pl.col("alias").str.split("|")).explode("alias").drop_nulls()
