"""Who is let in: tokens, Host and Origin, TLS and proxies."""

import socket
import ssl
import subprocess

import pytest

from musiclink.cli.serve import own_token
from musiclink.core.errors import InputError
from musiclink.server.address import Address
from musiclink.store.tokens import address_key

LINES = {"lines": [{"title": "Home", "artist": "Northern Aviary"}]}
DECISIONS = {"decisions": [{"decision": "not ours", "title": "Jingle", "artist": "Radio"}]}
LINKS = "title,artist,match_status,match_work_id,match_score,match_candidates\nHome,Act,review,,0.5,W004"
PUBLIC = "https://links.test"


def test_tokens_have_owners_and_rights_and_can_be_revoked(society, serve, saved, musiclink):
    portal, ana = society.token("portal"), society.token("Ana Ruiz", "--review")
    both = society.token("bo", "--review", "--look-up")
    server = serve(saved(LINKS), society.catalogue, "--decisions", society.store)

    def statuses(token):
        requests = (("/v1/link", LINES), ("/v1/works/W001", None), ("/v1/decisions", DECISIONS), ("/review/list", {}))
        in_address = server.request(f"/openrefine/{address_key(token)}", token="")[0]
        return [*(server.request(*request, token=token)[0] for request in requests), in_address]

    assert statuses(portal) == [200, 200, 403, 403, 200]
    assert statuses(ana) == [403, 403, 201, 200, 403]
    assert statuses(both) == [200, 200, 201, 200, 200]
    assert statuses("") == statuses(both[:-1]) == statuses(address_key(both)) == [401] * 5
    server.decide(server.card("home"), "accept", "W004", token=ana, reviewer="someone else")
    assert society.stored()["reviewer"].to_list() == ["Ana Ruiz", "bo", "Ana Ruiz"]
    assert server.request("/v1/decisions/1", token=both, method="DELETE")[0] == 400
    kept = society.store.read_bytes()
    assert not any(secret.encode() in kept for token in (portal, ana) for secret in (token, address_key(token)))

    def tokens(*arguments):
        return musiclink("tokens", *arguments, "--decisions", society.store)

    assert "has a token" in tokens("add", "BO").output
    assert [tokens("revoke", "Bo").exit_code for _ in range(2)] == [0, 1]
    assert statuses(both) == [401] * 5
    assert statuses(tokens("add", "bo").stdout.strip())[0] == 200
    assert [row.split()[0] for row in tokens("list").stdout.splitlines() if "Z" in row] == ["portal", "Ana", "bo", "bo"]

    for headers in ({"Host": "rebound.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        for path in ("/", "/health", "/docs", "/v1/works/W001", f"/openrefine/{address_key(portal)}"):
            assert server.request(path, headers=headers)[0] == 403
    local = {"Origin": "http://localhost:3333"}
    assert server.request("/v1/works/W001", headers=local)[0] == 403
    assert server.request(f"/openrefine/{address_key(portal)}", headers=local)[0] == 200
    assert server.headers["Access-Control-Allow-Origin"] == local["Origin"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "unencrypted"),
        ({"host": "links.test", "url": PUBLIC}, "unencrypted"),
        ({"host": "0.0.0.0", "certificate": "certificate.pem"}, "Give --url"),
        ({"behind_proxy": True}, "Give --url"),
        ({"behind_proxy": True, "url": "http://links.test"}, "must be like https:"),
        ({"behind_proxy": True, "url": f"{PUBLIC}/musiclink"}, "with no path"),
        ({"key": "key.pem"}, "needs its --certificate"),
    ],
)
def test_an_unsafe_address_is_refused_before_anything_listens(options, message):
    with pytest.raises(InputError, match=message):
        Address(**options)


def test_a_shared_server_makes_no_token_of_its_own(society):
    shared = Address(behind_proxy=True, url=PUBLIC)
    with pytest.raises(InputError, match="needs named tokens"):
        own_token(shared, society.store)
    with pytest.raises(InputError, match="could be guessed"):
        own_token(shared, society.store, "secret")
    society.token("portal")
    assert own_token(shared, society.store) is None


def test_behind_a_proxy_it_answers_to_the_public_name(society, serve, saved, musiclink):
    token, arguments = society.token("ana", "--review", "--look-up"), (saved(LINKS), society.catalogue)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot be used" in musiclink("serve", society.catalogue, "--port", port).output
    server = serve(*arguments, "--decisions", society.store, "--behind-proxy", "--url", PUBLIC, "--port", port)
    assert server.url == f"{PUBLIC}/"
    server.origin, public = f"http://127.0.0.1:{port}", {"Host": "links.test", "Origin": PUBLIC}
    assert server.request("/review/setup", {}, token=token, headers=public)[1]["may_rename"] is False
    assert server.request("/review/setup", {}, headers=public)[0] == 401
    _, manifest = server.request(f"/openrefine/{address_key(token)}", headers=public)
    assert manifest["view"]["url"].startswith(f"{PUBLIC}/openrefine/")


def test_it_serves_over_tls(society, serve, tmp_path, musiclink):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    assert "it and its key cannot be used" in musiclink("serve", society.catalogue, "--certificate", certificate).output
    trusting = ssl.create_default_context(cafile=certificate)
    server = serve(society.catalogue, "--certificate", certificate, "--key", key, command="serve", tls=trusting)
    assert server.url.startswith("https://127.0.0.1:")
    assert server.link(*LINES["lines"])[0]["match_work_id"] == "W005"
