"""A catalogue on an Elasticsearch or OpenSearch cluster. docs/guides/scale.md is its manual."""

from musiclink.core.extras import needing

with needing("elasticsearch"):
    from musiclink.catalogue.elastic.indexing import index_catalogue
    from musiclink.catalogue.elastic.reading import open_on_cluster

__all__ = ["index_catalogue", "open_on_cluster"]
