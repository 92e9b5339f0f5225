"""Does a judge rank the models as people do?"""

import numpy as np
import pandas as pd

from vbench.analysis.estimation.observations import observed_scores
from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.stats.correlation import correlations_of_means
from vbench.stats.orders import Orders, compare_orders
from vbench.text.labels import counted

_SIDES = ("judge", "human", "share", "cluster", "model_code")


def rated_generations(view: View) -> pd.DataFrame:
    """One row a generation, with people's mean, and its `share` in its model's mean score."""
    frame, data = view.ratings.drop_duplicates("row"), view.data
    people = data.derived(observed_scores, "human", None)
    at = np.searchsorted(data.rated_rows, frame["row"].to_numpy())
    assert people.weights is not None
    return frame.assign(
        human=people.values[at],
        weight=data.rated["weight"].to_numpy()[at],
        share=people.weights[at],
        model_code=data.cells.model[frame["cell"].to_numpy()],
    )


def model_orders(frame: pd.DataFrame) -> Orders:
    """Compare the models' two orders, on rated generations that have the `judge`'s score."""
    judge, human, shares, prompts, models = (frame[name].to_numpy() for name in _SIDES)
    return compare_orders(judge, human, shares, prompts, models)


def how_it_ranks(view: View, version: JudgeVersion) -> str:
    """Say whether the version, which has pairs, ranks the models as people do."""
    frame = rated_generations(view)
    frame = frame.assign(judge=view.data.judged(version)[0][frame["row"]]).dropna(subset="judge")
    orders = model_orders(frame)
    if not orders.pairs:
        return "Only one model has ratings here, so there is no order of models to compare."
    judge, human, shares, prompts, codes = (frame[name].to_numpy() for name in _SIDES)
    tau = correlations_of_means(judge, human, shares, prompts, codes, view.seed)["kendall"]
    measure = "" if tau.value is None else f" (Kendall's τ {tau.value:z.2f})"
    pairs = f"{orders.same:,} of {counted(orders.pairs, 'pair')}"
    overall, who = f"{pairs} of models in people's order{measure}", view.display.version(version)
    models, clear = counted(len(np.unique(codes)), "model"), counted(orders.clear, "pair")
    if not orders.clear:
        return f"{who} puts {overall}, but their ratings do not yet clearly separate any two."
    if orders.widest_miss is None:
        return (
            f"{who} ranks the {models} as people do, in the {clear} that their ratings clearly "
            f"separate. In all, it puts {overall}."
        )
    *missed, gap = orders.widest_miss
    better, worse = (view.display.model(view.data.cells.models[int(at)]) for at in missed)
    return (
        f"{who} ranks the {models} differently from people, in "
        f"{orders.clear - orders.clear_same:,} of the {clear} that their ratings clearly separate. "
        f"People put {better} ahead of {worse} by {gap:.2f} points, but the judge does not put it "
        f"ahead. In all, it puts {overall}."
    )
