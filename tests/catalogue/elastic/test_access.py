"""Credentials and TLS, through a proxy that demands them."""

import base64
import logging
import ssl
import subprocess

import pytest

from musiclink import Catalogue, InputError
from musiclink.catalogue.elastic.access import Access

KEY, PASSWORD = "bm90OmEtcmVhbC1rZXk=", "nöt a real password"
BASIC = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
LOGINS = {f"ApiKey {KEY}": {"API_KEY": KEY}, f"Basic {BASIC}": {"USER": "ada", "PASSWORD": PASSWORD}}


@pytest.fixture
def environment(monkeypatch):
    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"MUSICLINK_ELASTIC_{name}", str(value))

    return set_all


@pytest.fixture
def certified(tmp_path):
    """Gives a server's TLS context and its self-signed certificate."""

    def certify(name="IP:127.0.0.1"):
        key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
        files = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
        subprocess.run(["openssl", *options.split(), *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context, certificate

    return certify


def demanding(header):
    def answer(request):
        given = request.headers.get("authorization")
        refusal = {"error": {"type": "security_exception", "reason": f"unable to authenticate {given}"}}
        return request.forward() if given == header else (401, refusal)

    return answer


def holds_a_secret(text):
    return any(secret in text for secret in (KEY, PASSWORD, BASIC))


@pytest.mark.parametrize("header", LOGINS)
def test_credentials_go_over_tls_and_nowhere_else(
    musiclink, proxy, certified, environment, examples, tmp_path, caplog, header
):
    caplog.set_level(logging.DEBUG, "elastic_transport")
    tls, certificate = certified()
    url = proxy(demanding(header), tls)
    environment(CA_FILE=certificate, **LOGINS[header])
    links, report = tmp_path / "links.csv", tmp_path / "report.html"
    runs = [
        musiclink("index", examples / "catalogue.csv", "--elasticsearch", url, "--name", "guarded"),
        musiclink("link", examples / "usage_log.csv", f"{url}/guarded", "-o", links, "--report", report),
    ]
    assert [run.exit_code for run in runs] == [0, 0]
    assert "_msearch" in caplog.text
    assert not holds_a_secret(caplog.text + report.read_text(encoding="utf-8") + "".join(run.output for run in runs))
    assert not holds_a_secret(repr(Access.to(url)))


@pytest.mark.parametrize(("status", "words"), [(401, "missing or wrong"), (403, "lack a privilege"), (400, "bad ")])
@pytest.mark.parametrize("header", LOGINS)
def test_a_refusal_is_not_retried_and_repeats_no_secret(proxy, environment, pauses, header, status, words):
    environment(**LOGINS[header])
    url = proxy(lambda _: (status, {"error": {"type": "security_exception", "reason": f"bad {header}"}}))
    with pytest.raises(InputError, match=words) as refused:
        Catalogue.open(f"{url}/works")
    assert not holds_a_secret(str(refused.value)) and not pauses


@pytest.mark.parametrize(("name", "is_trusted"), [("IP:127.0.0.1", False), ("DNS:other.invalid", True)])
def test_nothing_is_sent_to_a_server_that_cannot_be_verified(proxy, certified, environment, pauses, name, is_trusted):
    tls, certificate = certified(name)
    environment(API_KEY=KEY, CA_FILE=certificate if is_trusted else "")
    received = []
    with pytest.raises(InputError, match="the certificate is not trusted"):
        Catalogue.open(f"{proxy(received.append, tls)}/works")
    assert not received and not pauses


@pytest.mark.parametrize("form", ["http://ada:hunter2@{}", "http://{}/?api_key=hunter2"])
def test_credentials_in_an_address_are_refused_unprinted(musiclink, search_server, examples, tmp_path, form):
    url, links = form.format(search_server.removeprefix("http://")), tmp_path / "links.csv"
    for refused in (
        musiclink("index", examples / "catalogue.csv", "--elasticsearch", url, "--name", "works"),
        musiclink("link", examples / "usage_log.csv", f"{url}/works", "-o", links),
        musiclink(
            "reconcile",
            examples / "truth.csv",
            f"{url}/works",
            "--shares",
            examples / "shares.csv",
            "--no-decisions",
            "-o",
            links,
        ),
    ):
        assert refused.exit_code == 1
        assert "hunter2" not in refused.output


@pytest.mark.parametrize(
    ("url", "values", "message"),
    [
        ("http://search.invalid:9200", {"API_KEY": KEY}, "unencrypted"),
        ("https://one.invalid,http://two.invalid", {"API_KEY": KEY}, "unencrypted"),
        ("https://search.invalid", {"API_KEY": f"{KEY}\nX: y"}, "Base64"),
        ("https://search.invalid", {"PASSWORD": PASSWORD}, "Set either"),
        ("https://search.invalid", {"CA_FILE": __file__}, "PEM certificates"),
        ("https://search.invalid", {"RETRIES": "many"}, "whole number"),
        ("search.invalid:9200", {}, "looks like"),
        ("ftp://search.invalid:21", {}, "looks like"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(environment, url, values, message):
    environment(**values)
    with pytest.raises(InputError, match=message) as refused:
        Access.to(url)
    assert not holds_a_secret(str(refused.value))
