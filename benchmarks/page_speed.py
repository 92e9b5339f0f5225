"""How long does a filter change take on each page, against a bare Streamlit page?

Usage: python benchmarks/page_speed.py FOLDER [TIMES ...]

FOLDER keeps a simulated store for each size (1, 10 and 100 times the reference, by default), so
that it is made once. Five clients speak a browser's protocol to a real server. A time runs from
a request for a rerun to the end of the script, and no set of filters is ever asked for twice.
"""

import os
import random
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations, cycle
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import pandas as pd
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from vbench.domain.vocabulary import BANDS, BUCKETS
from vbench.pipeline.simulation.truth import PROMPTS

PAGES = os.environ.get("PAGES", "").split() or (
    "overview", "failures", "frontier", "suites", "agreement", "agreement?tab=judges",
    "agreement?tab=biases", "judge", "judge?tab=rank", "rate", "runs", "prompts",
    "prompts?tab=coverage", "upload", "export", "routing", "compare", "compare?tab=grid",
)  # fmt: skip
CLIENTS, CHANGES = 5, 9
BARE = """
import plotly.express as px
import streamlit as st

kind = st.selectbox("Kind", ["a", "b"])
st.plotly_chart(px.bar(x=list("wxyz"), y=[1, 2, 3, len(str(st.query_params))], title=kind))
"""


def store_of(folder, times):
    path = Path(folder) / f"{PROMPTS * times}.db"
    if not path.exists():
        command = ["-m", "vbench", "simulate", "--study", "s", "--prompts", str(PROMPTS * times)]
        subprocess.run(
            [sys.executable, *command], env=os.environ | {"VBENCH_DB": str(path)}, check=True
        )
    return path


def filters():
    """From a twenty-fourth of the study to five sixths of it, each once."""
    buckets = [some for size in range(1, 6) for some in combinations(BUCKETS, size)]
    bands = [some for size in range(4) for some in combinations(BANDS, size)]
    every = [{"bucket": bucket, "band": band} for bucket in buckets for band in bands]
    wide = [one for one in every if not one["band"]]
    narrow = [one for one in every if one["band"]]
    rng = random.Random(0)
    rng.shuffle(narrow)
    for at, one in enumerate(narrow):
        yield wide.pop(rng.randrange(len(wide))) if at % 3 == 0 and wide else one


@contextmanager
def serving(command, checkout=None, **environment):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", *command, str(port)],
        env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment,
        stdout=subprocess.DEVNULL,
        cwd=checkout,  # `python -m` looks there first
    )
    try:
        while server.poll() is None:
            with (
                suppress(OSError),
                urllib.request.urlopen(f"http://127.0.0.1:{port}/_stcore/health"),
            ):
                break
            time.sleep(0.2)
        with ExitStack() as stack:
            address = f"ws://127.0.0.1:{port}/_stcore/stream"
            options = {"max_size": None, "ping_interval": None, "proxy": None}
            clients = [stack.enter_context(connect(address, **options)) for _ in range(CLIENTS)]
            yield server, cycle(clients)
    finally:
        server.kill()
        server.wait()


def rerun(client, page, params):
    name, _, own = page.partition("?")
    request = BackMsg()
    request.rerun_script.page_name = "" if name == "overview" else name
    request.rerun_script.query_string = f"{own}&{urlencode(params, doseq=True)}".strip("&")
    started = time.perf_counter()
    client.send(request.SerializeToString())
    while True:
        reply = ForwardMsg.FromString(client.recv())
        assert not reply.delta.new_element.HasField("exception"), reply
        assert not reply.HasField("page_not_found"), page
        if reply.HasField("script_finished"):
            return time.perf_counter() - started


def peak_gb(server):
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e6


def measure(store, bare_clients):
    rows, unused = {}, filters()
    with serving(["vbench", "--port"], VBENCH_DB=str(store)) as (server, clients):
        for page in PAGES:
            first = rerun(next(clients), page, {"study": "s"})
            ours, bare = [], []
            for _ in range(CHANGES):
                params = {"study": "s"} | next(unused)
                bare.append(rerun(next(bare_clients), "", params))
                ours.append(rerun(next(clients), page, params))
            rows[page] = {
                "first visit (s)": first,
                "bare (ms)": 1000 * median(bare),
                "median (ms)": 1000 * median(ours),
                "ratio": median(ours) / median(bare),
                "worst ratio": max(ours) / median(bare),
                "peak (GB)": peak_gb(server),
            }
    return pd.DataFrame(rows).T


def main(folder, *sizes):
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch) / "bare.py"
        script.write_text(BARE)
        flags = ["--browser.gatherUsageStats=false", "--server.address=127.0.0.1", "--server.port"]
        with serving(["streamlit", "run", str(script), *flags]) as (_, clients):
            rerun(next(clients), "", {})
            for times in map(int, sizes or (1, 10, 100)):
                table = measure(store_of(folder, times), clients)
                print(f"{times}×", table.round(2).to_string(), "", sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
