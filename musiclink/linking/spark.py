"""Runs the stages of matching on Spark's executors, each of which opens the catalogue and the model for itself."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from musiclink.catalogue import Catalogue, is_on_cluster
from musiclink.core.batch_store import Tables, packed, unpacked
from musiclink.core.errors import InputError
from musiclink.core.extras import needing
from musiclink.linking.engines import Keep, Load, run_stage
from musiclink.linking.pipeline import Linker
from musiclink.linking.settings import Settings, identity, open_linker
from musiclink.linking.stages import Stage, Tools

with needing("spark"):
    import pyarrow as pa
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

# The driver holds the batches of one wave in memory.
BATCHES_PER_CORE = 4
# A Python worker serves many tasks, and keeps the linker that it opened last.
_opened: dict[str, Tools] = {}


@dataclass(frozen=True)
class ExecutorConfig:
    """What an executor needs to match as the driver would."""

    catalogue: str
    settings: Settings
    identity: str

    @classmethod
    def of(cls, linker: Linker, catalogue: object, settings: Settings, scratch: Path) -> "ExecutorConfig":
        if settings.blocker != "bm25":
            raise InputError("On Spark, the blocker must be bm25.")
        address: str | Path
        if linker.catalogue.version is None:
            linker.catalogue.save(address := scratch / "index")
        elif isinstance(catalogue, Catalogue):
            raise InputError("Spark's executors open the catalogue themselves. Give its folder or its address.")
        elif is_on_cluster(catalogue):
            address = linker.catalogue.pinned(str(catalogue))
        else:
            address = Path(str(catalogue)).resolve()
        model, rules = (path and Path(path).resolve() for path in (settings.model, settings.rules))
        brief = Settings(matcher=settings.matcher, model=model, rules=rules, aliases=linker.normalizer.alias_table)
        return cls(str(address), brief, identity(linker, settings))

    def tools(self) -> Tools:
        if self.identity not in _opened:
            linker = open_linker(self.catalogue, self.settings)
            if identity(linker, self.settings) != self.identity:
                raise InputError("its index, model, rules or release of musiclink or Polars is not the driver's.")
            _opened.clear()
            _opened[self.identity] = linker.tools()
        return _opened[self.identity]


@dataclass(frozen=True)
class SparkEngine:
    session: SparkSession
    config: ExecutorConfig

    def __call__(self, stage: Stage, tools: Tools, batches: Sequence[int], load: Load, keep: Keep) -> None:
        waiting = list(batches)
        while waiting:
            with _as_input_error():
                # Asked anew each time, as executors come and go.
                size = BATCHES_PER_CORE * self.session.sparkContext.defaultParallelism
                wave, waiting = waiting[:size], waiting[size:]
                for batch, tables in self._run(stage, wave, [packed(load(batch)) for batch in wave]):
                    keep(batch, tables)

    def _run(self, stage: Stage, batches: list[int], inputs: list[bytes]) -> Iterator[tuple[int, Tables]]:
        tasks = self.session.createDataFrame(pa.table({"batch": batches, "tables": inputs}))
        work = partial(_on_executor, self.config, stage)
        results = tasks.repartition(len(batches)).mapInArrow(work, "batch long, tables binary, error string").persist()
        try:
            # Counting runs all tasks at once. Fetching them one by one then keeps within spark.driver.maxResultSize.
            results.count()
            for row in results.toLocalIterator(prefetchPartitions=True):
                if row["error"]:
                    raise InputError(f"On a Spark executor: {row['error']}")
                yield row["batch"], unpacked(bytes(row["tables"]))
        finally:
            results.unpersist()


@contextmanager
def spark_session(master: str) -> Iterator[SparkSession]:
    """The caller's running session, or a new one whose other settings come from Spark's spark-defaults.conf."""
    if running := SparkSession.getActiveSession():
        if running.sparkContext.master != master:
            raise InputError(f"Spark is already running on {running.sparkContext.master}, and cannot also on {master}.")
        yield running
        return
    settings = {
        "spark.executorEnv.POLARS_MAX_THREADS": "1",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings["spark.ui.enabled"] = "false"
    with _as_input_error():
        session = SparkSession.builder.master(master).appName("musiclink").config(map=dict(settings)).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def _on_executor(config: ExecutorConfig, stage: Stage, tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    schema = pa.schema({"batch": pa.int64(), "tables": pa.binary(), "error": pa.string()})
    for task in (task for some in tasks for task in some.to_pylist()):
        try:
            result = {"tables": packed(run_stage(stage, config.tools(), unpacked(task["tables"])))}
        except InputError as error:
            result = {"error": str(error)}  # type: ignore[dict-item]
        yield pa.RecordBatch.from_pylist([result | {"batch": task["batch"]}], schema)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        lines = [line.strip(": ") for line in str(error).splitlines() if line.strip() and not line.startswith("\tat ")]
        raise InputError(f"Spark failed: {' '.join(lines[:2] + lines[2:][-1:])}") from error
