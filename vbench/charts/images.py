"""SVG, PDF and PNG files of printed figures, which takes a Chromium."""

import asyncio
import html
import io
import logging
import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PIL import Image, PngImagePlugin

from vbench.charts.paper import PrintFigure
from vbench.domain.errors import VbenchError
from vbench.text.scripts import LATIN, OTHER, script_counts

DPI = 300
CSS_PIXELS_AN_INCH = 96
_INSTALL = (
    "Install Chromium or Chrome (`apt install chromium`, or `kaleido_get_chrome`), or set "
    "BROWSER_PATH to one, and export again."
)


class NoBrowser(VbenchError):
    pass


def render(figures: Sequence[tuple[PrintFigure, str]]) -> list[dict[str, bytes]]:
    """Draw each figure with its signature, and return its files by their endings."""
    for name in ("kaleido", "choreographer"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
            return thread.submit(asyncio.run, _in_one_browser(figures)).result()
    except (RuntimeError, OSError) as error:
        raise NoBrowser("No browser could be started to draw the images", _INSTALL) from error


async def _in_one_browser(figures: Sequence[tuple[PrintFigure, str]]) -> list[dict[str, bytes]]:
    from kaleido import Kaleido, PageGenerator

    page = PageGenerator(mathjax=False)
    # Kaleido's own margins would shrink a PDF's text, and push the foot of it off the page.
    page.footer = "<style>@page { margin: 0 } img { display: block }</style>" + page.footer
    async with Kaleido(page_generator=page) as browser:
        return [await _files(browser, printed, signature) for printed, signature in figures]


async def _files(browser: Any, printed: PrintFigure, signature: str) -> dict[str, bytes]:
    layout, inches = printed.figure.layout, printed.inches

    async def drawn(ending: str, pixels_an_inch: float) -> bytes:
        # Plotly cuts off a fraction of a pixel.
        scale = (inches * pixels_an_inch + 0.01) / layout.width
        size = {"width": layout.width, "height": layout.height, "scale": scale}
        return bytes(await browser.calc_fig(printed.figure, opts={"format": ending, **size}))

    return {
        "svg": _signed_svg(await drawn("svg", printed.pixels_an_inch), printed, signature),
        "pdf": await drawn("pdf", CSS_PIXELS_AN_INCH),
        "png": _signed_png(await drawn("png", DPI), signature),
    }


def _signed_svg(content: bytes, printed: PrintFigure, signature: str) -> bytes:
    """Sign an SVG, size it in inches, and remove the random id that would differ each time."""
    svg, layout, inches = content.decode(), printed.figure.layout, printed.inches
    if uid := re.search(r'id="defs-(\w+)"', svg):
        svg = re.sub(rf'(id="|url\([^#)]*#)([^")]*?){uid[1]}', r"\1\2vbench", svg)
    size = f'width="{inches}in" height="{inches * layout.height / layout.width:.3f}in"'
    svg = re.sub(r'width="[^"]*" height="[^"]*"', size, svg, count=1)
    return svg.replace(">", f"><desc>{html.escape(signature)}</desc>", 1).encode()


def _signed_png(content: bytes, signature: str) -> bytes:
    about, out = PngImagePlugin.PngInfo(), io.BytesIO()
    about.add_itxt("Description", signature)
    Image.open(io.BytesIO(content)).convert("RGB").save(out, "PNG", dpi=(DPI, DPI), pnginfo=about)
    return out.getvalue()


def scripts_without_a_font(text: str) -> list[str]:
    """Name the text's scripts that no font has, on machines where fontconfig can tell."""
    letters = {script: char for char in sorted(set(text)) for script in script_counts(char)}
    return [
        script
        for script, char in letters.items()
        if script not in (LATIN, OTHER)
        and shutil.which("fc-list")
        and not subprocess.run(["fc-list", f":charset={ord(char):x}"], capture_output=True).stdout
    ]
