"""Opening a page without a browser, by speaking Streamlit's protocol to a real server.

It takes a twentieth of a browser's time, so use it where nothing is clicked, drawn or fetched.
"""

import html
import re
import urllib.request
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

_MAIN = 0  # the container that is neither the sidebar nor a dialog
# The fields of an element that a visitor reads. Ids and links, which may echo the URL, are not.
_SHOWN_FIELDS = ("body", "label", "default", "value", "values", "raw_value", "raw_values")


@dataclass
class ServedPage:
    title: str
    lines: list[str]  # the text and the widgets' values, outside the sidebar and closed tabs
    kinds: set[str]  # of all elements and blocks, such as `file_uploader` and `form`
    tabs: list[str]
    params: list[tuple[str, str]]  # the URL's query, as the page left it
    received: bytes  # every message, whether it is shown or not

    @property
    def text(self):
        return "\n".join(self.lines)


def ends_a_run(message):
    """Whether the message says that the script has finished, and is not about to run again."""
    is_early = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
    return message.HasField("script_finished") and not is_early


def served_page(url, cookie=""):
    """What a new session is sent for a link. It follows redirects, and allows no exception."""
    headers = {"Cookie": cookie} if cookie else {}
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
        link = urlsplit(response.url)
    request = BackMsg()
    request.rerun_script.page_name = link.path.strip("/")
    request.rerun_script.query_string = query = link.query
    deltas, received = {}, b""
    options = {"additional_headers": headers, "max_size": None, "ping_interval": None}
    with connect(f"ws://{link.netloc}/_stcore/stream", proxy=None, **options) as socket:
        socket.send(request.SerializeToString())
        while not ends_a_run(message := ForwardMsg.FromString(frame := socket.recv(timeout=120))):
            received += frame
            assert not message.delta.new_element.HasField("exception"), message
            if message.HasField("new_session"):
                deltas.clear()
            elif message.HasField("page_info_changed"):
                query = message.page_info_changed.query_string
            elif message.delta.WhichOneof("type") in ("new_element", "add_block"):
                deltas[tuple(message.metadata.delta_path)] = message.delta
    parts = {path: _part(delta) for path, delta in sorted(deltas.items())}
    return ServedPage(
        title=next((one.body for kind, one in parts.values() if kind == "heading"), ""),
        lines=[
            line for path, part in parts.items() if _is_open(path, parts) for line in _lines(*part)
        ],
        kinds={kind for kind, _ in parts.values()},
        tabs=[one.label for kind, one in parts.values() if kind == "tab"],
        params=parse_qsl(query),
        received=received,
    )


def _part(delta):
    """The kind of element or block that a delta adds, and its fields."""
    holder = getattr(delta, delta.WhichOneof("type"))
    kind = holder.WhichOneof("type")
    return kind, getattr(holder, kind) if kind else holder


def _is_open(path, parts):
    for depth in range(1, len(path)):
        kind, block = parts.get(path[:depth], (None, None))
        if kind == "tab_container" and path[depth] != block.default_tab_index:
            return False
    return path[0] == _MAIN


def _lines(kind, part):
    if kind == "html":
        return [html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", "", part.body))]
    return [str(value) for field, value in part.ListFields() if field.name in _SHOWN_FIELDS]
