import json
import shutil
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import sync_playwright

import musiclink as package

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


class Server:
    """`musiclink review` in a process of its own, and the requests that its page makes."""

    def __init__(self, *arguments):
        command = [sys.executable, "-c", "from musiclink.cli import main; main()", "review", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()

    def ask(self, request, headers=None, **values):
        body = json.dumps({"reviewer": "first"} | values).encode()
        with urlopen(Request(self.url + request, body, headers or {})) as response:
            return json.load(response)

    def items(self, view="review", **values):
        return self.ask("items", **{"view": view, "text": "", "source": "", "currency": "", "start": 0} | values)

    def card(self, title, view="review", **values):
        listed = self.items(view, text=title, **values)["items"]
        return self.ask("card", item=listed[0]["item"], **values)

    def decide(self, card, kind, *work_ids, **values):
        values = {"item": card["item"], "kind": kind, "work_ids": work_ids, "note": "", "seen": card["seen"]} | values
        return self.ask("decide", **values)


@pytest.fixture
def serve():
    servers = []

    def start(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.communicate()


class Screen:
    """The page in a browser, as someone at the keyboard has it."""

    def __init__(self, page, url):
        self.page, self.errors, self.requested = page, [], []
        page.on("pageerror", self.errors.append)
        page.on("request", lambda request: self.requested.append(request.url))
        page.goto(url)
        self.settle()

    def settle(self):
        self.page.wait_for_selector('body[aria-busy="false"]')

    def press(self, *keys):
        """Anything but a key's name is typed."""
        for key in keys:
            is_named = key in ("Enter", "Escape", "Tab") or key.startswith("Arrow")
            (self.page.keyboard.press if is_named else self.page.keyboard.type)(key)
            self.settle()

    def text(self, selector):
        return self.page.inner_text(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()


@pytest.fixture(scope="module")
def browse():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.fail("Chromium is not on PATH. Run `make set-up`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        yield lambda server: Screen(browser.new_page(), server.url)
        browser.close()


class Society:
    """A catalogue and a store, worked through the command line."""

    def __init__(self, run, saved, catalogue):
        self.run, self.saved = run, saved
        self.catalogue = saved(catalogue.read_bytes(), "catalogue.csv")
        self.store = self.catalogue.with_name("decisions.sqlite")

    def decide(self, table, *options):
        """Imports a table of decisions."""
        return self.run("decisions", "import", self.store, self.saved(table, "table.csv"), self.catalogue, *options)

    def link(self, log):
        decisions = self.store if self.store.exists() else None
        return package.link(self.saved(log, "log.csv"), self.catalogue, decisions=decisions)

    def outcomes(self, log):
        return self.link(log).select("match_status", "match_work_id").rows()

    def links_file(self, log):
        path = self.catalogue.with_name("links.csv")
        options = ("--decisions", self.store) if self.store.exists() else ()
        assert self.run("link", self.saved(log, "log.csv"), self.catalogue, "-o", path, *options).exit_code == 0
        return path

    def review_arguments(self, log):
        return self.links_file(log), self.catalogue, "--decisions", self.store, "--reviewer", "first"

    def edit_catalogue(self, old, new):
        text = self.catalogue.read_text(encoding="utf-8")
        assert old in text
        self.saved(text.replace(old, new), "catalogue.csv")

    def register(self, *works):
        self.edit_catalogue("W001,", "\n".join([*works, "W001,"]))


@pytest.fixture
def society(musiclink, saved, examples):
    return Society(musiclink, saved, examples / "catalogue.csv")
