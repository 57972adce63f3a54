"""A real cluster of two nodes, which are killed in mid-run."""

from polars.testing import assert_frame_equal

import musiclink as package
from musiclink.catalogue.elastic import cluster


def test_one_node_may_stop_and_both_may_not(
    search_nodes, on_cluster, operator, crowded_job, musiclink, tmp_path, monkeypatch
):
    log, works = crowded_job
    log.write_csv(tmp_path / "log.csv")
    on_one_shard = package.link(log, on_cluster(works), matcher="features")
    assert (on_one_shard["match_status"] == "linked").sum() > 100
    send = cluster.Cluster._send

    def stopping(node):
        """Between the run's first request for candidates and its second."""
        requests = []

        def counted(self, method, path, body, content_type):
            requests.extend([path] * (b'"postings"' in body[0]))
            if len(requests) == 2:
                node.stop()
            return send(self, method, path, body, content_type)

        monkeypatch.setattr(cluster.Cluster, "_send", counted)

    with search_nodes(2) as (manager, other):
        for name, settings in (("works", (3, 1)), ("unreplicated", (4, 0))):
            shards = dict(zip(("number_of_shards", "number_of_replicas"), settings, strict=True))
            template = {"index_patterns": [f"{name}-musiclink-*"], "template": {"settings": shards}}
            operator("PUT", f"/_index_template/{name}", template, manager.url)
        both = f"{manager.url},{other.url}"
        address, unreplicated = on_cluster(works, "works", both), on_cluster(works, "unreplicated", both)
        health = operator("GET", "/_cluster/health?wait_for_status=green&timeout=100s", url=manager.url)
        assert health["active_shards"] == 10
        assert_frame_equal(package.link(log, unreplicated, matcher="features"), on_one_shard)

        # The harder loss: the other node is left with nobody to tell it which shards are gone.
        stopping(manager)
        assert_frame_equal(package.link(log, address, matcher="features"), on_one_shard)
        assert manager.process.poll() is not None
        assert_frame_equal(package.link(log, address, matcher="features"), on_one_shard)

        monkeypatch.setenv("MUSICLINK_ELASTIC_RETRIES", "4")
        halved = musiclink("link", tmp_path / "log.csv", f"{other.url}/unreplicated", "-o", tmp_path / "links.csv")
        assert halved.exit_code == 1 and "only 2 of 4 shards answered" in halved.output

        stopping(other)
        failed = musiclink("link", tmp_path / "log.csv", address, "-o", tmp_path / "links.csv")
        assert other.process.poll() is not None
        assert failed.exit_code == 1 and f"{both}: the cluster gave no full answer" in failed.output
        assert not (tmp_path / "links.csv").exists()
