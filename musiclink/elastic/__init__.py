"""A catalogue on an Elasticsearch or OpenSearch cluster. docs/elasticsearch.md is its manual."""

from musiclink.extras import needing

with needing("elasticsearch"):
    from musiclink.elastic.indexing import index_catalogue
    from musiclink.elastic.reading import open_catalogue

__all__ = ["index_catalogue", "open_catalogue"]
