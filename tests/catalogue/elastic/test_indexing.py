"""What indexing leaves on the cluster, and which indexes readers accept."""

import polars as pl
import pytest

from musiclink import Catalogue, InputError


def titled(title):
    return pl.DataFrame({"work_id": ["W1"], "title": [title], "writers": ["Mira Okafor"]})


def title_at(address):
    return Catalogue.open(address).rows()["title"].item()


def test_readers_see_the_old_index_until_the_new_one_is_whole(on_cluster, proxy):
    address, seen = on_cluster(titled("Old"), "swapped"), []

    def look_after_each_step(request):
        answer = request.forward()
        seen.append((request.path, title_at(address)))
        return answer

    on_cluster(titled("New"), "swapped", proxy(look_after_each_step))
    swap = [path for path, _ in seen].index("/_aliases")
    assert [title for _, title in seen] == ["Old"] * swap + ["New"] * (len(seen) - swap)


def test_a_run_keeps_its_index_through_one_reindexing_and_is_told_of_a_second(on_cluster, search_server, operator):
    address = on_cluster(titled("First"), "pinned")
    running = Catalogue.open(address)
    on_cluster(titled("Second"), "pinned")
    assert running.rows()["title"].item() == title_at(f"{search_server}/{running.version}") == "First"
    assert Catalogue.open(address).version != running.version
    on_cluster(titled("Third"), "pinned")
    assert len(operator("GET", "/pinned-*")) == 2
    with pytest.raises(InputError, match="deleted while in use"):
        running.rows()


@pytest.mark.parametrize("name", ["theirs", "their-alias"])
def test_a_name_that_is_another_s_is_left_alone(on_cluster, operator, search_server, name):
    operator("PUT", "/theirs/_doc/manifest?refresh=true", {"title": "Theirs"})
    operator("PUT", "/theirs/_alias/their-alias")
    before = operator("GET", "/their*")
    with pytest.raises(InputError, match="an index that musiclink did not make"):
        on_cluster(titled("Ours"), name)
    with pytest.raises(InputError, match="not one whole index that musiclink made"):
        Catalogue.open(f"{search_server}/{name}")
    assert operator("GET", "/their*") == before


def test_only_its_own_unwanted_indexes_are_deleted(on_cluster, operator):
    kept = Catalogue.open(on_cluster(titled("Kept"), "tidy")).version
    operator("PUT", f"/{kept}/_alias/last-year")
    operator("PUT", "/tidy-musiclink-0-lookalike")
    operator("POST", f"/{kept}/_clone/tidy-musiclink-0-copy")
    neighbour = Catalogue.open(on_cluster(titled("Neighbour"), "tidy-musiclink-1")).version
    on_cluster(titled("Neighbour"), "tidy-musiclink-1")
    versions = [Catalogue.open(on_cluster(titled("Again"), "tidy")).version for _ in range(3)]
    left = set(operator("GET", "/tidy-*"))
    assert left >= {kept, neighbour, "tidy-musiclink-0-lookalike", "tidy-musiclink-0-copy", *versions[1:]}
    assert versions[0] not in left


def test_a_refused_document_stops_the_build_and_leaves_the_old_index(on_cluster, operator):
    address = on_cluster(titled("Old"), "refused")
    with pytest.raises(InputError, match="HTTP 400"):
        on_cluster(titled("New").with_columns(work_id=pl.lit("W" * 40_000)), "refused")
    assert title_at(address) == "Old"
    assert len(operator("GET", "/refused-*")) == 1


def test_a_build_that_lost_documents_is_not_put_to_use(on_cluster, proxy):
    address = on_cluster(titled("Old"), "lossy")

    def lose_the_works(request):
        if b'"work_id"' in request.body:
            return 200, {"items": [{"create": {"status": 201}}] * (request.body.count(b"\n") // 2)}
        return request.forward()

    with pytest.raises(InputError, match="is damaged"):
        on_cluster(titled("New"), "lossy", proxy(lose_the_works))
    assert title_at(address) == "Old"


def test_an_index_that_has_lost_a_work_is_noticed(on_cluster, operator):
    address = on_cluster(titled("Gone"))
    running = Catalogue.open(address)
    assert operator("PUT", f"/{running.version}/_settings", {"index.blocks.write": False})
    operator("DELETE", f"/{running.version}/_doc/0?refresh=true")
    for read in (running.rows, lambda: Catalogue.open(address)):
        with pytest.raises(InputError, match="is damaged"):
            read()


def test_an_index_built_by_other_rules_is_refused(musiclink, search_server, examples, saved):
    rules = saved('[spellings]\nhoam = "home"\n', "rules/titles.toml").parent
    musiclink(
        "index", examples / "catalogue.csv", "--elasticsearch", search_server, "--name", "ruled", "--rules", rules
    )
    assert "W004" in musiclink("lookup", "Hoam", f"{search_server}/ruled", "--rules", rules).output
    refused = musiclink("lookup", "Home", f"{search_server}/ruled")
    assert refused.exit_code == 1
    assert "was built with other rules" in refused.output


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", 'has no index "absent"'), ("", "names no index"), ("a*", "cannot name"), ("_all", "cannot name")],
)
def test_an_address_must_name_one_index(search_server, name, message):
    with pytest.raises(InputError, match=message):
        Catalogue.open(f"{search_server}/{name}")


@pytest.mark.parametrize("name", ["*", "a,b", "a/_doc", "Works", "w" * 201])
def test_a_name_cannot_be_a_pattern_or_a_path(on_cluster, name):
    with pytest.raises(InputError, match="cannot name an index"):
        on_cluster(titled("Any"), name)
