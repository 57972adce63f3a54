# One Elasticsearch node that only this machine can reach. See docs/guides/scale.md.
name: musiclink
services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:9.3.0
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${MUSICLINK_ELASTIC_PASSWORD:?Set MUSICLINK_ELASTIC_PASSWORD first}
      ES_JAVA_OPTS: -Xms2g -Xmx2g
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - data:/usr/share/elasticsearch/data
    healthcheck:
      test: curl --silent --fail --user "elastic:$$ELASTIC_PASSWORD" http://127.0.0.1:9200/_cluster/health
      interval: 5s
      retries: 60
volumes:
  data:
