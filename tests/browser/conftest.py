import ast
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict
from functools import cached_property
from urllib.parse import urlsplit

import pytest
from helpers import ROOT, chromium, start
from page_protocol import ends_a_run, served_page
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright
from processes import Process
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

expect.set_options(timeout=120_000)
TASKS = next(
    ast.literal_eval(line.value)
    for line in ast.parse((ROOT / "app.py").read_text()).body
    if isinstance(line, ast.Assign) and line.targets[0].id == "TASKS"
)
VBENCH = sys.executable, "-m", "vbench"
ANIMATIONS_HAVE_ENDED = """() => document.getAnimations().every(
    one => one.playState !== "running" || one.effect.getComputedTiming().endTime === Infinity
)"""
# With no GPU, drawing spinners and skeletons takes the cores from the server that they wait for.
STOP_ENDLESS_ANIMATIONS = """addEventListener("animationstart", event => {
    for (const one of event.target.getAnimations({ subtree: true }))
        if (one.effect.getComputedTiming().endTime === Infinity) one.cancel();
}, true)"""

KEEPER = "http://127.0.0.1/"  # of the same site as every server; Playwright answers it
CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-gpu",
    "--disable-smooth-scrolling",
    # A profile's tabs share a process, which keeps the scripts that it has compiled. No page lives
    # long enough to repay optimising them.
    "--process-per-site",
    "--js-flags=--no-flush-bytecode --no-maglev --no-turbofan --min-semi-space-size=32",
]


class Browser:
    """Lends profiles that have no cookies or storage, but have compiled Streamlit's scripts.

    Compiling them is half of the work of opening a page. They are kept by their address, so a
    server is given the port of the last one.
    """

    def __init__(self, chromium):
        self._chromium, self._idle, self._lent, self.last_port = chromium, defaultdict(list), {}, 0

    def lend(self, **device):
        kind = tuple(sorted(device.items()))
        if self._idle[kind]:
            context = self._idle[kind].pop()
        else:
            context = self._chromium.new_context(viewport={"width": 1440, "height": 1000}, **device)
            context.set_default_timeout(120_000)
            context.add_init_script(STOP_ENDLESS_ANIMATIONS)
            keeper = context.new_page()  # it stays open, so that the process does
            keeper.route(KEEPER, lambda route: route.fulfill(body=""))
            if not device.get("offline"):
                keeper.goto(KEEPER)
        self._lent[context] = kind
        return context

    def take_back(self, context, origin):
        keeper, *tabs = context.pages
        for tab in tabs:
            tab.close()
        context.clear_cookies()
        context.clear_permissions()
        session = context.new_cdp_session(keeper)
        session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
        session.detach()
        self._idle[self._lent.pop(context)].append(context)


def free_port(preferred=0):
    try:
        with socket.create_server(("127.0.0.1", preferred)) as free:
            return free.getsockname()[1]
    except OSError:
        return free_port()


@pytest.fixture(scope="session")
def browser():
    # The shell draws pages as Chromium does, without building a window around each.
    shell = None if "CHROMIUM" in os.environ else shutil.which("chromium-headless-shell")
    path = shell or chromium()
    with sync_playwright() as playwright:
        yield Browser(playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS))


class Dashboard:
    """A fresh server, and a browser tab that fails its test if it asks for anything else."""

    def __init__(self, browser, folder):
        self._folder = folder
        self._processes = []
        self.foreign_requests, self.also_allowed = [], []
        self.port = browser.last_port = free_port(browser.last_port)
        self.url = f"http://127.0.0.1:{self.port}/"
        self._browser, self._contexts = browser, []
        self._awaits_a_run = defaultdict(bool)  # by tab

    @cached_property
    def page(self):
        """The tab that the other methods use. A test that never asks for it opens none."""
        return self.visitor()

    @property
    def context(self):
        return self.page.context

    def visitor(self, width=1440, **device):
        """A tab in a browser of its own."""
        context = self._browser.lend(**device)
        context.on("request", self._note_foreign)
        context.on("page", self._follow_runs)
        self._contexts.append(context)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 1000})
        return page

    def _follow_runs(self, page):
        """Note when a tab asks for a run, since it shows that only once the server has begun."""

        def sent(frame):
            self._awaits_a_run[page] |= BackMsg.FromString(frame).HasField("rerun_script")

        def received(frame):
            if ends_a_run(ForwardMsg.FromString(frame)):
                self._awaits_a_run[page] = False

        def opened(socket):
            self._awaits_a_run[page] = False
            socket.on("framesent", sent)
            socket.on("framereceived", received)

        page.on("websocket", opened)

    def _note_foreign(self, request):
        """The browser finds no host but this one. A route would also turn its cache off."""
        asked = urlsplit(request.url)
        if asked.netloc and asked.netloc not in (f"127.0.0.1:{self.port}", *self.also_allowed):
            self.foreign_requests.append(request.url)

    def serve(self, *command):
        """`command` ends with its flag for the port."""
        command = [*(command or (*VBENCH, "--port")), str(self.port)]
        where = {"cwd": self._folder, "env": os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}}
        if tuple(command[: len(VBENCH)]) == VBENCH:
            process = Process(command[len(VBENCH) :], piped=False, **where)
        else:
            process = subprocess.Popen(command, **where)
        self._processes.append(process)
        for _ in range(1200):
            assert process.poll() is None
            try:
                urllib.request.urlopen(f"{self.url}_stcore/health").close()
                return
            except OSError:
                time.sleep(0.1)
        pytest.fail("the dashboard did not start")

    @property
    def process(self):
        return self._processes[-1]

    def open(self, path):
        self.page.goto(self.url + path)
        expect(self.page.locator("h1")).to_be_visible()
        self.settle()

    def served(self, path):
        """The page as the server sends it, with no browser."""
        cookies = [one for context in self._contexts[:1] for one in context.cookies()]
        return served_page(self.url + path, "; ".join(f"{c['name']}={c['value']}" for c in cookies))

    def new_tab(self, width=1440, **device):
        """Go on in a browser of its own, with nothing left from earlier checks."""
        self.close_tabs()
        self.page = self.visitor(width, **device)
        return self.page

    def settle(self, page=None):
        """Wait until the run that the last action asked for has ended and is drawn."""
        page = page or self.page
        page.wait_for_timeout(300)  # some widgets wait before they send their value
        deadline = time.monotonic() + 30  # the server ignores a request for a fragment that is gone
        while self._awaits_a_run[page] and time.monotonic() < deadline:
            page.wait_for_timeout(50)
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )
        expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
        page.wait_for_load_state("networkidle")  # elements load their code late
        expect(page.get_by_test_id("stException")).to_have_count(0)

    def sign_in(self):
        self.context.request.post(f"{self.url}sign-in", form={"password": self.password})

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label).first
        wanted = self.page.get_by_role("option", name=option).first
        for is_last_try in (False, False, True):
            self.page.wait_for_function(ANIMATIONS_HAVE_ENDED)
            box.click()
            box.fill(option)
            try:
                wanted.click(timeout=120_000 if is_last_try else 15_000)
                break
            except PlaywrightTimeout:  # a list closes if the page moves, as when an expander opens
                if is_last_try:
                    raise
        self.page.keyboard.press("Escape")
        self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def go(self, title):
        """Through the menus."""
        task = next(task for task, titles in TASKS.items() if title in titles)
        self.page.get_by_test_id("stHeader").get_by_text(task).locator("visible=true").click()
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        # Given a list, it waits for the last page's heading to go, and does not fail on seeing two.
        expect(self.page.locator("h1")).to_have_text([title])
        self.settle()

    def shows(self, text):
        expect(self.page.get_by_test_id("stMain")).to_contain_text(text)

    @property
    def finding(self):
        return self.page.locator(".vb-finding").first

    def download(self, locator):
        with self.page.expect_download() as started:
            locator.click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    def close_tabs(self):
        while self._contexts:
            context = self._contexts.pop()
            context.remove_listener("page", self._follow_runs)
            context.remove_listener("request", self._note_foreign)
            self._browser.take_back(context, self.url.rstrip("/"))

    def close(self):
        self.close_tabs()
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def shared_dashboard(browser, tmp_path_factory):
    """One server with a password for many tests. Each reads `sim`, or adds a study of its own."""
    folder = tmp_path_factory.mktemp("shared")
    running = Dashboard(browser, folder)
    running.db, running.password = folder / "store.db", "a long password"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VBENCH_")]:
            patch.delenv(name)
        patch.setenv("VBENCH_DB", str(running.db))
        patch.setenv("VBENCH_PASSWORD", running.password)
        simulation = start("simulate", "--study", "sim", "--prompts", 400)
        assert simulation.communicate() and simulation.returncode == 0
        running.serve()
    yield running
    running.close()


@pytest.fixture
def owner(shared_dashboard, db, monkeypatch):
    """The shared dashboard in a fresh browser that is signed in. `cli` works on its store."""
    monkeypatch.setenv("VBENCH_DB", str(shared_dashboard.db))
    shared_dashboard.new_tab()
    shared_dashboard.sign_in()
    shared_dashboard.foreign_requests.clear()
    yield shared_dashboard
    shared_dashboard.close_tabs()
    assert shared_dashboard.foreign_requests == []


@pytest.fixture
def dashboard(browser, tmp_path):
    running = Dashboard(browser, tmp_path)
    yield running
    running.close()
    assert running.foreign_requests == []
