"""Calls that are neither a generation nor a verdict are paid once, and erased with any prompt."""

from dataclasses import dataclass, field

import pytest
from helpers import keyed, query, stored_bytes
from loopback import asked, completion, error
from sqlalchemy import select

from vbench.analysis.data import load_study
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError
from vbench.pipeline.auxiliary import AuxiliaryPlan, Question
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.run import Run
from vbench.pipeline.intake import erasure
from vbench.pipeline.judging.replies import InvalidAnswer
from vbench.reports.options import Query
from vbench.reports.registry import run_report
from vbench.reports.spend import SPEND
from vbench.store.database import Store
from vbench.store.tables import PROMPT
from vbench.text.personal import SafeText, scrub

WORDS = {"u1": "zardozi", "u2": "kalamkari", "u3": "phulkari"}
ROWS = [
    {"prompt_id": who, "prompt": f"what is {word}", "participant": who, "bucket": bucket}
    | {"model": "m", "output": "o"}
    for (who, word), bucket in zip(WORDS.items(), ("math", "math", "cultural"), strict=True)
]


@dataclass(kw_only=True)
class SummaryPlan(AuxiliaryPlan):
    role = "summaries"
    verb = "Summed up"
    noun = "group"

    kept: dict = field(default_factory=dict)

    def questions(self, connection, items):
        own = select(*PROMPT.c["key", "id", "text"]).filter_by(study_id=self.study.id)
        rows = {row.key: row for row in connection.execute(own)}
        return [
            Question(
                instructions=SafeText("Sum these up."),
                material=scrub("\n".join(rows[key].text for key in keys)).text,
                prompt_ids=frozenset(rows[key].id for key in keys),
                reply_tokens=20,
            )
            if set(keys) <= rows.keys()
            else None
            for keys in items
        ]

    def parse(self, item, reply):
        if not reply.startswith("On "):
            raise InvalidAnswer("it must start with On")
        return reply

    def keep(self, connection, answers):
        self.kept |= {answer.item: answer.value for answer in answers}


def planned(*items, study="s"):
    data = load_study(Store(), study)
    return SummaryPlan(
        store=data.store,
        study=data.study,
        title="Summing up",
        config=Config("openai/w"),
        items=items,
    ).prepared()


def run(*items, study="s", budget=None):
    done = Run(planned(*items, study=study), Limits(budget=budget))
    done.execute()
    return done


@pytest.fixture
def study(cli, server, tmp_path):
    cli.load(ROWS)
    prices = '["openai/w"]\ninput_per_million = 1000\noutput_per_million = 0\n'
    (tmp_path / "prices.toml").write_text(prices)  # $0.10 a call
    server.answer = lambda request: "On EMBROIDERY"


def replies(db):
    return [reply for (reply,) in query(db, "SELECT reply FROM call ORDER BY id")]


@pytest.mark.both_stores
def test_it_is_paid_for_once_and_counts_as_neither_generating_nor_judging(cli, server, study):
    assert (
        planned(("u1",), ("u1", "u3"))
        .summary()
        .startswith("Summing up 2 groups with openai/w: 2 calls, about $")
    )
    first, second = run(("u1",), ("u1", "u3")), run(("u1",), ("u1", "u3"))

    assert first.progress.summary() == "Summed up 2 of 2 groups in 2 calls, $0.20 spent."
    assert len(server.requests) == 2
    assert second.plan.kept == first.plan.kept and len(first.plan.kept) == 2
    [row] = cli.report("spend")
    assert (row["role"], row["model"], row["calls"]) == ("summaries", "openai/w", 2)
    by_bucket = keyed(cli.report("spend", "--by=bucket"), "slice")
    spent = {name: row["spend_usd"] for name, row in by_bucket.items()}
    assert spent == pytest.approx({"math": 0.1, "unknown": 0.1})
    assert cli.report("spend", "--model=m") == []
    assert cli.report("generations")[0]["cost_usd"] is None


def test_the_spend_in_words_names_the_role(study):
    run(("u1",))
    report = run_report(load_study(Store(), "s"), "spend", Query())
    assert SPEND.finding(report).endswith("$0.00 generating, $0.00 judging and $0.10 on summaries.")


def test_a_budget_stops_it_and_the_next_run_does_the_rest(server, study):
    with pytest.raises(VbenchError, match="no longer covers"):
        run(("u1",), ("u2",), ("u3",), budget=0.3)
    assert 0 < len(server.requests) < 3
    assert len(run(("u1",), ("u2",), ("u3",)).plan.kept) == len(server.requests) == 3


def test_an_invalid_reply_is_mended_and_a_cut_off_one_is_no_result(server, study):
    def answer(request):
        if "phulkari" in asked(request):
            return completion("On and on", "length")
        return "On lace" if "must start with On" in asked(request) else "Lace"

    server.answer = answer
    done = run(("u1",), ("u3",))
    assert done.plan.kept == {("u1",): "On lace"}
    assert "failed on 1 group" in done.notes()[0] and "cut off" in done.notes()[0]


def test_withdrawing_any_quoted_prompt_blanks_the_call_and_its_failed_tries(cli, server, db, study):
    script = iter([error(500, "Oops"), "Crafts, as zardozi", "On EMBROIDERY"])
    server.answer = lambda request: next(script)
    run(("u1", "u2", "u3"))
    server.answer = lambda request: "On shawls"
    run(("u1", "u3"))

    cli.ok("withdraw", "u2", "--study=s")

    assert replies(db) == [None, None, None, "On shawls"]
    assert b"kalamkari" not in stored_bytes(db) and b"EMBROIDERY" not in stored_bytes(db)
    assert cli.report("spend")[0]["spend_usd"] == pytest.approx(0.3)


def test_a_redaction_erases_a_reply_that_may_reword_it(cli, server, db, study):
    run(("u1", "u2"))
    server.answer = lambda request: "On shawls"
    run(("u3",))

    cli.ok("redact", "kalamkari", "--study=s")

    assert replies(db) == [None, "On shawls"]
    assert b"kalamkari" not in stored_bytes(db) and b"EMBROIDERY" not in stored_bytes(db)
    run(("u1", "u2"))
    assert asked(server.requests[-1]) == "what is zardozi\nwhat is <REDACTED>"


def test_a_withdrawal_during_the_call_leaves_only_its_cost(cli, server, db, study):
    def answer(request):
        erasure.withdraw(Store(), "s", erasure.find_participant(Store(), "s", "u2").pseudonym)
        return "On EMBROIDERY"

    server.answer = answer
    assert run(("u1", "u2")).plan.kept == {}
    assert b"kalamkari" not in stored_bytes(db) and b"EMBROIDERY" not in stored_bytes(db)
    assert cli.report("spend")[0]["spend_usd"] == pytest.approx(0.1)


def test_a_call_that_another_study_reuses_lasts_until_both_lose_a_prompt(cli, server, db, study):
    cli.load(ROWS, study="t")
    run(("u1", "u2"))
    run(("u1", "u2"), study="t")
    assert len(server.requests) == 1 and cli.report("spend", study="t") == []

    cli.ok("withdraw", "u2", "--study=s")
    cli.ok("copy", "--study=s", "--as=c")
    assert replies(db) == ["On EMBROIDERY", None]
    cli.ok("withdraw", "u1", "--study=t")
    assert replies(db) == [None, None]


@pytest.mark.both_stores
def test_a_copy_has_the_cache_and_the_spend_and_deleting_leaves_nothing(cli, server, db, study):
    run(("u1", "u2"))
    cli.ok("copy", "--study=s", "--as=t")
    assert cli.report("spend", study="t")[0]["spend_usd"] == pytest.approx(0.1)

    cli.ok("delete", "--study=s", "--yes")
    assert len(run(("u1", "u2"), study="t").plan.kept) == len(server.requests) == 1
    cli.ok("delete", "--study=t", "--yes")
    for table in ("call", "auxiliary", "quotation"):
        assert query(db, f"SELECT * FROM {table}") == []
