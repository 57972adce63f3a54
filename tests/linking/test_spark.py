import os
import signal
import threading
import time
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import musiclink
import musiclink.spark
from musiclink import Catalogue, InputError
from musiclink.linking.pipeline import Linker
from musiclink.linking.spark import spark_session

TWO_EXECUTORS = "local-cluster[2,1,1024]"


def executors():
    children = psutil.Process().children(recursive=True)
    return [one for one in children if one.status() != "zombie" and "CoarseGrainedExecutor" in " ".join(one.cmdline())]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """A session that `--spark` finds already running, and so leaves running."""
    with pytest.MonkeyPatch.context() as patch:
        # Without it, Spark's test cluster looks for a source tree.
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        # These JVMs are gone before the optimising compiler would have paid for itself.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        # One MiB, the least that Spark allows, so that a small job meets the limit that a large cluster would.
        patch.setenv("PYSPARK_SUBMIT_ARGS", "--conf spark.rpc.message.maxSize=1 pyspark-shell")
        with spark_session(TWO_EXECUTORS) as session:
            yield session


@pytest.fixture
def index(job, tmp_path):
    Catalogue.open(job[1]).save(tmp_path / "index")
    return tmp_path / "index"


def test_two_executors_give_the_links_of_one_process(spark, musiclink, job, saved, tmp_path):
    options = ("--aliases", saved("name,alias\nVolna,Odile Farrant\n", "aliases.csv"))
    assert musiclink("link", *job, *options, "-o", tmp_path / "alone.csv").exit_code == 0
    result = musiclink("link", *job, *options, "-o", tmp_path / "spark.csv", "--spark", TWO_EXECUTORS)
    assert result.exit_code == 0, result.stderr
    assert (tmp_path / "spark.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    assert len(executors()) == 2
    assert SparkSession.getActiveSession() is spark


def test_a_data_frame_comes_back_with_every_row_and_type(spark, job, index):
    log = pl.read_csv(job[0]).rename({"title": "Track Title", "plays": "plays `net`"})
    log = pl.concat([log, log.head(1).select(pl.lit("T").alias("usage_id"), artist=pl.lit("Total"))], how="diagonal")
    usage = spark.createDataFrame(log.to_arrow(compat_level=pl.CompatLevel.oldest())).repartition(3)
    links = pl.DataFrame(musiclink.spark.link(usage, index).toArrow())
    assert links.filter(usage_id="T")["match_status"].to_list() == ["unmatched"]
    assert (
        links.filter(pl.col("usage_id") != "T")
        .sort("usage_id")
        .equals(musiclink.link(log[:-1], index).sort("usage_id"))
    )


def test_no_task_holds_a_batch_or_the_matches(spark, examples, monkeypatch):
    monkeypatch.setattr(musiclink.spark, "RECORDINGS_PER_PART", 5000)
    assert spark.conf.get("spark.rpc.message.maxSize") == "1"
    # Hashes do not compress, so these recordings take several MiB in one batch.
    artist = sql.concat(*(sql.sha2(sql.concat(sql.lit(salt), "id"), 512) for salt in "ab"))
    usage = spark.range(11_000).select("id", sql.lit("Home").alias("title"), artist.alias("artist"))
    links = pl.DataFrame(musiclink.spark.link(usage, examples / "catalogue.csv", matcher="features").toArrow())
    alone = musiclink.link(pl.DataFrame(usage.toArrow()), examples / "catalogue.csv", matcher="features")
    assert links.sort("id").equals(alone)


@pytest.mark.parametrize(("amount", "forms"), [("id / 8", 3), ("format_number(id * 1234.5, '#,##0.00;(#,##0.00)')", 6)])
def test_the_driver_gets_a_recording_once_for_each_form_of_its_amounts(spark, amount, forms, monkeypatch):
    released, fetched = Path(__file__).parents[1] / "released", []
    real = musiclink.spark._fetched
    monkeypatch.setattr(musiclink.spark, "_fetched", lambda frame: fetched.append(real(frame)) or fetched[-1])
    usage = spark.range(-20, 500).selectExpr(
        *(
            "id",
            "'Stay' title",
            "'Celeste Marlowe' artist",
            "'Celeste Marlowe' writers",
            f"{amount} net",
            "date_add(date'2025-01-01', int(id)) day",
        )
    )
    links = musiclink.spark.link(
        usage,
        released / "inputs/catalogue.csv",
        decisions=released / "written/decisions.sqlite",
        usage_options=musiclink.ReadOptions(columns={"amount": "net", "date": "day"}),
    )
    assert len(fetched[0]) == forms
    assert links.count() == 520
    assert sorted(row.id for row in links.where("match_method = 'payment'").collect()) == list(range(-20, 0))


@pytest.mark.parametrize(
    "amount",
    [
        "(id - 40) / 8 amount",
        "string(id / 1e5) amount",
        "translate(format_number(id * 37.5 - 900, '#,##0.00'), ',.', '.,') || ' €' amount",
        "id % 7 credit, id % 3 debit",
    ],
)
def test_a_data_frame_is_weighed_as_link_weighs_it(spark, index, amount, monkeypatch):
    totals, match = [], Linker.match
    monkeypatch.setattr(
        Linker, "match", lambda *given, **named: totals.append(named["totals"]) or match(*given, **named)
    )
    usage = spark.sql(
        f"""SELECT id, 'Home' title, if(id % 2 = 0, 'Northern Aviary', null) artist, map(1, 2) other,
        if(id % 5 = 0, 'Live', null) version, 'shop ' || id % 3 source, string(id % 12) plays, {amount}
        FROM range(300)"""
    )
    links = pl.DataFrame(musiclink.spark.link(usage, index, matcher="features").drop("other").toArrow())
    assert links.sort("id").equals(
        musiclink.link(pl.DataFrame(usage.drop("other").toArrow()), index, matcher="features")
    )
    summed, read = (each.drop("file").with_columns(pl.col("plays", "amount").cast(pl.Float64)) for each in totals)
    assert len(read) == 12 and read["amount"].sum() > 0
    assert_frame_equal(summed, read, check_row_order=False, rel_tol=1e-9)


def test_an_empty_data_frame_comes_back_empty(spark, index):
    links = musiclink.spark.link(spark.createDataFrame([], "title string, artist string"), index)
    assert links.count() == 0 and "match_status" in links.columns


def test_executors_can_ask_a_search_cluster(spark, job, on_cluster):
    address = on_cluster(job[1])
    assert musiclink.link(job[0], address, spark=TWO_EXECUTORS).equals(musiclink.link(job[0], address))


def test_an_executor_with_another_index_is_refused(spark, job, index, saved):
    def change_it(step, done, total):
        if step == "Opening the catalogue" and done:
            musiclink.update_index(index, saved("work_id,title\nW900,Home\n"))

    with pytest.raises(InputError, match="On a Spark executor: its index"):
        musiclink.link(job[0], index, spark=TWO_EXECUTORS, matcher="features", progress=change_it)


def test_a_killed_executor_changes_nothing(spark, job, index):
    victim, tracker = executors()[0], spark.sparkContext.statusTracker()

    def kill_in_mid_stage():
        while not any(
            (stage := tracker.getStageInfo(one)) and stage.numActiveTasks > 1 for one in tracker.getActiveStageIds()
        ):
            time.sleep(0.01)
        os.kill(victim.pid, signal.SIGKILL)

    killer = threading.Thread(target=kill_in_mid_stage, daemon=True)
    killer.start()
    links = musiclink.link(job[0], index, spark=TWO_EXECUTORS)
    assert not killer.is_alive() and victim not in executors()
    assert links.equals(musiclink.link(job[0], index))
