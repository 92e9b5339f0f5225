from vbench.analysis.cases import browsing, sorting
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.store.database import Store

COLUMNS = ("prompt_id", "output", "judge_score", "human_score", "cost_usd", "latency_ms", "bucket")
ROWS = [
    ("a", "नमस्ते", 3, 1, 0.2, "", "qa"),
    ("b", "hi", 1, "", "", 30, "qa"),
    ("c", "good day", 5, 2, 0.1, 900, "qa"),
    ("d", "x", "", "", 0.3, 50, "qa"),
    ("e", "filtered out", 1, 5, 9, 9999, "math"),
]


def test_every_order_puts_what_it_cannot_measure_last(cli):
    cli.load(
        [
            dict(zip(COLUMNS, row, strict=True)) | {"model": "m", "judge": "j" if row[2] else ""}
            for row in ROWS
        ]
    )
    data = load_study(Store(), "s")
    view = View(data, Filters(bucket=("qa",)), data.default_judge)

    def listed(name):
        rows = sorting.in_order(view, browsing.find(view, "all"), name, "judge")
        keys = "".join(case.labels["prompt_id"] for case in browsing.cases(view, rows))
        return keys, sorting.measure_in_words(view, name, "judge", rows[0])

    assert {name: listed(name) for name in sorting.ORDERS} == {
        "worst": ("bacd", ""),
        "best": ("cabd", ""),
        "gap": ("cabd", "3 from people's mean"),
        "prompt": ("abcd", ""),
        "longest": ("cabd", "8 characters"),
        "shortest": ("dbac", "1 character"),
        "cost": ("dacb", "$0.30"),
        "latency": ("cdba", "900 ms"),
    }
