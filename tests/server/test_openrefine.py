"""The reconciliation API: from OpenRefine itself, and its corners from a plain client."""

import json
import os
import socket
import subprocess
import time
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from musiclink.store.tokens import address_key
from tests.fixtures.browsers import program
from tests.fixtures.servers import Server

LOG = "song,act\nHome,Northern Aviary\nHome,Odile Farrant\nHome,Somebody Else\n"


@pytest.fixture(scope="module")
def server(examples, tmp_path_factory):
    with Server("serve", examples / "catalogue.csv", folder=tmp_path_factory.mktemp("no-store")) as started:
        started.service = f"/openrefine/{address_key(started.token)}"
        yield started


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def openrefine(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program("openrefine", "refine"), "-i", "127.0.0.1", "-p", str(port), "-d", tmp_path, "-m", "400M"]
    # With the quick compiler alone, Java starts in half the time.
    java = {"JAVA_OPTIONS": "-Drefine.headless=true -XX:TieredStopAtLevel=1"}
    with subprocess.Popen(command, env=os.environ | java) as process:
        try:
            deadline = time.monotonic() + 120
            while not is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_openrefine_reconciles_a_column_and_fetches_iswcs(server, openrefine, new_page):
    page = new_page()
    token = page.request.get(f"{openrefine}/command/core/get-csrf-token").json()["token"]
    upload = {"project-file": {"name": "log.csv", "mimeType": "text/csv", "buffer": LOG.encode()}}
    made = page.request.post(
        f"{openrefine}/command/core/create-project-from-upload?csrf_token={token}", multipart=upload
    )
    page.goto(made.url)

    def menu(*path):
        page.click("th[title=song] .column-header-menu")
        for label in path:
            page.click(f".menu-item:has-text('{label}')")

    menu("Reconcile", "Start reconciling")
    page.click("button:has-text('Add standard service')")
    page.fill(".dialog-frame input[bind=input]", server.origin + server.service)
    page.click("button:has-text('Add service')")
    expect(page.locator(".recon-dialog-standard-service-panel")).to_contain_text("Musical work", timeout=30_000)
    page.check("input[name=include][columnname=act]")
    page.locator("input[name=property][columnname=act]").press_sequentially("art")
    page.click(".fbs-item:has-text('Artist')")
    page.click("button:has-text('Start reconciling')")

    cells = page.locator(".data-table tbody tr td:nth-child(4)")
    expect(cells.nth(0)).to_contain_text("Home (Bram Teller, Sunniva Okoro)", timeout=30_000)
    assert cells.nth(2).locator(".data-table-recon-candidate:has-text('Home (')").count() == 2
    # The page draws the cells before it has reloaded the column, which it needs to know as reconciled.
    page.reload()
    expect(cells.nth(0)).to_contain_text("Home (Bram Teller, Sunniva Okoro)", timeout=30_000)
    menu("Edit column", "Add columns from reconciled values")
    page.click(".suggested-property a:text-is('ISWC')")
    expect(page.locator(".dialog-frame")).to_contain_text("T9124006855", timeout=30_000)
    page.click(".dialog-footer button:has-text('OK')")
    iswcs = page.locator(".data-table tbody tr td:nth-child(5) span")
    expect(iswcs).to_have_text(["T9124006855", "T9124005487", "null"], timeout=30_000)


def reconciled(server, **queries):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    return server.request(server.service, urlencode({"queries": json.dumps(queries)}).encode(), token="", headers=form)


def test_only_a_link_to_one_work_is_a_match(server):
    def query(title, **properties):
        return {"query": title, "limit": 2, "properties": [{"pid": pid, "v": v} for pid, v in properties.items()]}

    _, results = reconciled(
        server,
        by_writers=query("Home", writers=["Bram Teller", {"id": "Q1", "name": "Sunniva Okoro"}]),
        by_iswc=query(None, iswc="T-912.400.548-7"),
        by_isrc=query("Lanterns on the Estuary", isrc="ZZEXA2500001"),
        medley=query("Medley: The Thistledown Reel / Kettle on the Hob", artist="Orla Devaney"),
        work_id=query("W018"),
    )
    firsts = [(one["result"][0]["id"], one["result"][0]["match"]) for one in results.values()]
    assert firsts == [("W005", True), ("W004", True), ("W001", True), ("W012", False), ("W018", False)]
    status, refusal = reconciled(server, faulty=query("Home", colour="blue"))
    assert (status, refusal["detail"][:8]) == (400, '"colour"')


def test_the_manifest_leads_to_suggestions_and_previews(server):
    _, manifest = server.request(server.service, token="")
    suggest = manifest["suggest"]["entity"]
    path = suggest["service_url"].removeprefix(server.origin) + suggest["service_path"]
    assert [one["id"] for one in server.request(f"{path}?prefix=neon", token="")[1]["result"]] == ["W018"]
    preview = manifest["preview"]["url"].removeprefix(server.origin).replace("{{id}}", "W014")
    assert "(Don&#x27;t You) Wait Up for Me" in server.request(preview, token="")[1]
