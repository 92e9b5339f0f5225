"""A loopback mirror of invented files, which stand in for PARIKSHA's under their own checksums."""

import hashlib
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Event, Thread

from public_layouts import write_pariksha, write_pariksha_battles

from vbench.pipeline.intake import datasets


class Mirror:
    def __init__(self, folder, monkeypatch):
        self.files, self.asked, self.answering = folder / "mirror" / "pariksha", [], Event()
        self.answering.set()
        write_pariksha(self.files)
        write_pariksha_battles(self.files)
        self.paths = sorted(path for path in self.files.rglob("*") if path.is_file())
        lines = (
            f"{path.relative_to(self.files)} sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
            for path in self.paths
        )
        self.dataset = replace(datasets.PARIKSHA, checksums=folder / "checksums.txt")
        self.dataset.checksums.write_text("\n".join(lines))
        mirror = self

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                mirror.asked.append(self.path.removeprefix("/pariksha/"))
                mirror.answering.wait(60)

        self._server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=self.files.parent))
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setitem(datasets.DATASETS, "pariksha", self.dataset)
        monkeypatch.setenv(datasets.MIRROR, f"http://127.0.0.1:{self._server.server_port}")
        monkeypatch.setattr("platformdirs.user_cache_path", (folder / "cache").joinpath)

    def close(self):
        """Its port is then closed, as the network is to someone offline."""
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
