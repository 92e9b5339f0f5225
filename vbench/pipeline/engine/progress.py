"""How far a run has come. The run writes this, and other threads read it."""

import time
from collections import Counter
from dataclasses import dataclass, field

from vbench.domain.errors import listing
from vbench.store.engine.calls import Call
from vbench.text.labels import counted, money

_TO_JUDGE_PACE = 5
_RECENT_SECONDS = 120


@dataclass(slots=True)
class Progress:
    """The counts of one step of a run. All are of its `noun`, but for `calls`."""

    title: str
    verb: str  # Generated or Judged
    total: int
    noun: str = "generation"
    done: int = 0
    failed: int = 0
    calls: int = 0
    spend: float = 0.0  # as far as it is known
    unpriced: int = 0  # replies whose cost is unknown
    lost: int = 0  # calls with no reply, which may have been billed
    is_estimated: bool = False
    is_metered: bool = True  # not for a user's function, which may make calls of its own
    failed_by_model: Counter[str] = field(default_factory=Counter)
    last_failure: str | None = None
    warnings: list[str] = field(default_factory=list)
    workers: set[str] = field(default_factory=set)  # that have made calls for it
    activity: str | None = None  # what holds things up, such as a download
    stage: str | None = None  # of work that has several, such as a search's round
    started_at: float | None = None
    _history: list[tuple[float, int, int]] = field(default_factory=list)

    @property
    def settled(self) -> int:
        return self.done + self.failed

    @property
    def is_priced(self) -> bool:
        return self.is_metered and not (self.unpriced or self.lost)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def count_failure(self, models: list[str], cause: str) -> None:
        """Count a failure against the model of each generation that it leaves undone."""
        self.failed += len(models)
        self.failed_by_model.update(models)
        self.last_failure = cause

    def count_call(self, call: Call) -> None:
        self.calls += 1
        self.spend += call.cost_usd or 0.0
        self.is_estimated |= bool(call.cost_estimated)
        if call.cost_usd is None and call.status == "lost":
            self.lost += 1
        elif call.cost_usd is None:
            self.unpriced += 1

    def _spend(self) -> str:
        if self.is_priced:
            return f"{'about ' if self.is_estimated else ''}{money(self.spend)} spent"
        return f"at least {money(self.spend)} spent" if self.spend else "spend unknown"

    def pace(self) -> str:
        """Word the rate, the spend and the time left."""
        parts = [
            self._spend() if self.is_metered else None,
            f"{self.failed:,} failed" if self.failed else None,
            counted(len(self.workers), "worker") if self.workers else None,
        ]
        now, history = time.monotonic(), self._history
        if self.started_at is not None:
            history[:] = history or [(self.started_at, 0, 0)]
            history.append((now, self.settled, self.calls))
            # The pace of the last two minutes, since the next model may be ten times slower.
            oldest = now - _RECENT_SECONDS
            while history[0][0] < oldest and history[-1][1] - history[1][1] >= _TO_JUDGE_PACE:
                del history[0]
        if history and self.settled >= _TO_JUDGE_PACE:
            since, settled, calls = history[0]
            seconds = max(now - since, 1e-3)
            left = seconds * (self.total - self.settled) / (self.settled - settled)
            rate = (self.calls - calls) / seconds
            speed = f"{rate:.1f} calls/s" if rate >= 1 else f"{60 * rate:.1f} calls/min"
            parts = [speed if self.calls else None, *parts, f"{_duration(left)} left"]
        return ", ".join(filter(None, [self.stage, *parts, self.activity]))

    def summary(self) -> str:
        workers = f" {counted(len(self.workers), 'worker')} took part." if self.workers else ""
        cost = f" in {counted(self.calls, 'call')}, {self._spend()}" if self.is_metered else ""
        return f"{self.verb} {self.done:,} of {counted(self.total, self.noun)}{cost}.{workers}"

    def notes(self) -> list[str]:
        if not self.failed:
            return self.warnings
        by_model = listing(f"{model} {n:,}" for model, n in sorted(self.failed_by_model.items()))
        failures = (
            f"The run failed on {counted(self.failed, self.noun)} ({by_model}); the last cause "
            f"was: {self.last_failure}. None counts as a result, and the next run retries them."
        )
        return [*self.warnings, failures]


def _duration(seconds: float) -> str:
    if seconds > 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
