"""The band and bucket that a deployed router would give each of a study's prompts."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.domain.study import HeavyBand
from vbench.domain.vocabulary import BANDS, BUCKETS, UNKNOWN
from vbench.stats.clusters import Ints
from vbench.store.results import frames
from vbench.text.route_labels import route_labels

ROUTED_BANDS, ROUTED_BUCKETS = (*BANDS, UNKNOWN), (*BUCKETS, UNKNOWN)
CELLS = pd.MultiIndex.from_product([ROUTED_BANDS, ROUTED_BUCKETS], names=["band", "bucket"])
Progress = Callable[[int, int], object]
_AT_ONCE = 1000
_STUDIES_KEPT = 4


@lru_cache(_STUDIES_KEPT)
def _known(store: str, study: str, locale: str, heavy: HeavyBand) -> dict[int, tuple[str, str]]:
    """Keep a study's labels by the hash of each text, so that no erased text stays in memory."""
    return {}


def has_own_buckets(view: View) -> bool:
    return not set(view.data.values["bucket"]) <= {*BUCKETS, UNKNOWN}


def router_labels(view: View, progress: Progress | None = None) -> pd.DataFrame:
    """`band`, `bucket` and `has_text` by cluster. A prompt without text keeps its stored labels.

    `progress` hears how many new texts are done, and how many there are.
    """
    labelled, places = view.data.derived(_unlabelled), np.flatnonzero(view.answered)
    if len(new := places[labelled[0, places] < 0]):
        bands, buckets, has_text = zip(*_label(view.data, new, progress), strict=True)
        labelled[1, new] = pd.Index(ROUTED_BUCKETS).get_indexer(pd.Index(buckets))
        labelled[2, new] = has_text
        labelled[0, new] = pd.Index(ROUTED_BANDS).get_indexer(pd.Index(bands))
    band, bucket, texts = labelled[:, places]
    if has_own_buckets(view):
        bucket = np.full_like(bucket, ROUTED_BUCKETS.index(UNKNOWN))
    columns = {
        "band": pd.Categorical.from_codes(band, pd.Index(ROUTED_BANDS)),
        "bucket": pd.Categorical.from_codes(bucket, pd.Index(ROUTED_BUCKETS)),
        "has_text": texts > 0,
    }
    return pd.DataFrame(columns, pd.Index(places, name="cluster"))


def cells_of(labels: pd.DataFrame) -> Ints:
    """Give each prompt's place in `CELLS`."""
    band, bucket = (
        pd.Categorical(labels[name].array, names).codes.astype(np.int64)
        for name, names in zip(CELLS.names, (ROUTED_BANDS, ROUTED_BUCKETS), strict=True)
    )
    return np.asarray(band * len(ROUTED_BUCKETS) + bucket)


def _unlabelled(data: StudyData) -> NDArray[np.int8]:
    """Make room for each prompt's codes. It is filled on first use, so no text is read twice."""
    return np.full((3, len(data.prompts)), -1, np.int8)


def _label(data: StudyData, places: Ints, progress: Progress | None) -> list[tuple[str, str, bool]]:
    prompts, settings = data.prompts[["band", "bucket"]].take(places), data.study.settings
    with data.store.reading() as connection:
        stored = frames.prompt_texts(connection, prompts.index)["prompt"].reindex(prompts.index)
    texts = [text if isinstance(text, str) else "" for text in stored]
    known = _known(data.store.location, data.study.name, settings.locale, settings.heavy_band)
    new = list({text: None for text in texts if text and hash(text) not in known})
    for start in range(0, len(new), _AT_ONCE):
        if progress:
            progress(start, len(new))
        batch = new[start : start + _AT_ONCE]
        found = route_labels(batch, settings.locale, settings.heavy_band)
        known.update(zip(map(hash, batch), found, strict=True))
    rows = []
    for text, own in zip(texts, prompts.itertuples(index=False), strict=True):
        band, bucket = known[hash(text)] if text else own
        rows.append((band if band in BANDS else UNKNOWN, bucket, bool(text)))
    return rows
