"""Runs the stages of matching on Spark's executors, each of which opens the catalogue and the model for itself."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from musiclink.catalogue import Catalogue, is_on_cluster
from musiclink.core.batch_store import packed, unpacked
from musiclink.core.errors import InputError
from musiclink.core.extras import needing
from musiclink.core.files import as_input_error
from musiclink.linking.engines import Engine, Keep, Load, run_stage
from musiclink.linking.pipeline import Linker
from musiclink.linking.settings import Settings, identity, open_linker
from musiclink.linking.stages import Stage, Tools

with needing("spark"):
    from py4j.protocol import Py4JError
    from pyspark import RDD, Broadcast, SparkContext, SparkFiles, StorageLevel
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

# Batches go out in waves, whose results are kept as each ends. A wave waits on disk, not in the driver's memory.
BATCHES_PER_CORE, MOST_BATCHES_IN_A_WAVE = 4, 512
# A Python worker serves many tasks, and keeps the linker that it opened last.
_opened: dict[str, Tools] = {}


@dataclass(frozen=True)
class ExecutorConfig:
    """What an executor needs to match as the driver would."""

    catalogue: str  # a folder, a cluster's address, or the name of an archive that Spark has unpacked
    is_archive: bool
    settings: Settings
    identity: str

    def tools(self) -> Tools:
        if self.identity not in _opened:
            catalogue = Path(SparkFiles.get(self.catalogue), "index") if self.is_archive else self.catalogue
            linker = open_linker(catalogue, self.settings)
            if identity(linker, self.settings) != self.identity:
                raise InputError("its index, model, rules or release of musiclink or Polars is not the driver's.")
            _opened.clear()
            _opened[self.identity] = linker.tools()
        return _opened[self.identity]


@dataclass(frozen=True)
class SparkEngine:
    context: SparkContext
    config: Broadcast[ExecutorConfig]

    def __call__(self, stage: Stage, tools: Tools, batches: Sequence[int], load: Load, keep: Keep) -> None:
        waiting = list(batches)
        while waiting:
            # Asked anew each time, as executors come and go.
            size = min(BATCHES_PER_CORE * self.context.defaultParallelism, MOST_BATCHES_IN_A_WAVE)
            wave, waiting = waiting[:size], waiting[size:]
            with ExitStack() as cleanup:
                results = []
                for sent, part in sent_apart(self.context, (packed(load(batch)) for batch in wave)):
                    results.append(part.map(partial(_on_executor, self.config, stage)).persist(StorageLevel.DISK_ONLY))
                    cleanup.callback(sent.destroy)
                    cleanup.callback(results[-1].unpersist)
                # Counting runs all tasks at once. Fetching them one by one keeps within spark.driver.maxResultSize.
                self.context.union(results).count()
                for batch, result in zip(wave, results, strict=True):
                    (answer,) = result.collect()
                    if isinstance(answer, InputError):
                        raise InputError(f"On a Spark executor: {answer}")
                    keep(batch, unpacked(answer))


@contextmanager
def spark_engine(
    linker: Linker, catalogue: object, settings: Settings, scratch: Path, session: SparkSession | None = None
) -> Iterator[Engine]:
    """On the given session, or on the master that the settings name."""
    if settings.blocker != "bm25":
        raise InputError("On Spark, the blocker must be bm25.")
    is_saved, key = linker.catalogue.version is not None, identity(linker, settings)
    if is_saved and isinstance(catalogue, Catalogue):
        raise InputError("Spark's executors open the catalogue themselves. Give its folder or its address.")
    model, rules = (path and Path(path).resolve() for path in (settings.model, settings.rules))
    needed = Settings(matcher=settings.matcher, model=model, rules=rules, aliases=linker.normalizer.alias_table)
    with ExitStack() as stack, spark_errors():
        context = (session or stack.enter_context(spark_session(str(settings.spark)))).sparkContext
        if not is_saved:
            address = _sent_index(linker.catalogue, f"musiclink-index-{key}.tar", context, scratch)
        elif is_on_cluster(catalogue):
            address = linker.catalogue.pinned(str(catalogue))
        else:
            address = str(Path(str(catalogue)).resolve())
        config = context.broadcast(ExecutorConfig(address, not is_saved, needed, key))
        yield SparkEngine(context, config)
        config.destroy()


def sent_apart(context: SparkContext, parts: Iterable[bytes]) -> Iterator[tuple[Broadcast[bytes], RDD[bytes]]]:
    """For each part, a broadcast that only the executor which needs it will fetch, and an RDD of that one part.

    Data inside a task is limited by spark.rpc.message.maxSize. A broadcast is not, and can wait on the driver's disk.
    """
    one_task = context.parallelize([None], 1)
    for part in parts:
        sent = context.broadcast(part)
        yield sent, one_task.map(partial(_received, sent))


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
    with spark_errors(), warnings.catch_warnings():
        # PySpark checks pandas' release as it starts, but no batch goes through pandas.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        session = SparkSession.builder.master(master).appName("musiclink").config(map=dict(settings)).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def _sent_index(catalogue: Catalogue, name: str, context: SparkContext, scratch: Path) -> str:
    """Spark carries it to the executors, which may be other users on other machines and cannot read the work folder."""
    # Executors that join later fetch it too, so it lies in a folder that lasts as long as the session.
    archive = Path(SparkFiles.getRootDirectory(), "sent", name)
    if not any(added.endswith(name) for added in context.listArchives):
        catalogue.save(scratch / "index")
        with as_input_error(archive):
            shutil.make_archive(str(archive.with_suffix("")), "tar", scratch, "index")
        context.addArchive(str(archive))
    return name


def _received(sent: Broadcast[bytes], _: None) -> bytes:
    return sent.value


def _on_executor(config: Broadcast[ExecutorConfig], stage: Stage, tables: bytes) -> bytes | InputError:
    """An error in the input is handed back, as Spark would only try the task again."""
    try:
        return packed(run_stage(stage, config.value.tools(), unpacked(tables)))
    except InputError as error:
        return error


@contextmanager
def spark_errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        lines = [line.strip(": ") for line in str(error).splitlines() if line.strip() and not line.startswith("\tat ")]
        raise InputError(f"Spark failed: {' '.join(lines[:2] + lines[2:][-1:])}") from error
