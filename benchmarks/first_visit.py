"""How long is the first visit to a large study? Usage: python benchmarks/first_visit.py FOLDER [N]

FOLDER keeps a simulated store of N times the reference size (100 by default), as for
page_speed.py. Each visit is a new server's first: once with no cache beside the store, and then
with the one that an import writes. The script exits with 1 unless that cache brings Overview under
a third of the server's processor time.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import pandas as pd
from page_speed import serving, store_of
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from vbench.store import studies
from vbench.store.database import Store
from vbench.store.results.result_cache import save_if_large


def processor_seconds(server):
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def visit(path, page):
    """Time a page until its heading is sent, and until all of it is."""
    with serving(["vbench", "--port"], VBENCH_DB=str(path)) as (server, clients):
        client, request, times = next(clients), BackMsg(), {}
        request.rerun_script.page_name, request.rerun_script.query_string = page, "study=s"
        clock, processor = time.perf_counter(), processor_seconds(server)
        client.send(request.SerializeToString())
        while not (reply := ForwardMsg.FromString(client.recv())).HasField("script_finished"):
            assert not reply.delta.new_element.HasField("exception"), reply
            if reply.delta.new_element.HasField("heading"):
                times.setdefault("heading (s)", time.perf_counter() - clock)
        times["whole page (s)"] = time.perf_counter() - clock
        return times | {"processor (s)": processor_seconds(server) - processor}


def main(folder, times=100):
    path = store_of(folder, int(times))
    store = Store(path)
    shutil.rmtree(store.cache_path, ignore_errors=True)
    rows = {"Overview, with no cache": visit(path, "")}
    shutil.rmtree(store.cache_path, ignore_errors=True)
    with store.reading() as connection:
        study = studies.get_study(connection, "s")
    started = time.process_time()
    save_if_large(store, study.id)
    spent = time.process_time() - started
    print(f"Writing the cache adds {spent:.0f} s of processor time to the import.")
    rows |= {
        "Overview, after an import": visit(path, ""),
        "Home, after an import": visit(path, "home"),
    }
    table = pd.DataFrame(rows).T
    before, after, _ = table["processor (s)"]
    print(table.round(1).to_string(), f"Overview takes {after / before:.2f} as long.", sep="\n")
    sys.exit(3 * after >= before)


if __name__ == "__main__":
    main(*sys.argv[1:])
