"""The `rules` judge: faults that code can see. It cannot see a wrong fact."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import regex

from vbench.domain.records import Verdict
from vbench.domain.schema import NO_FAULT, Criterion
from vbench.domain.study import JudgeVersion, StudySettings
from vbench.domain.vocabulary import CUT_OFF_REASONS, PLACEHOLDER_PATTERN, RULES
from vbench.text.languages import native_scripts, phrases
from vbench.text.locale_words import per_locale
from vbench.text.names import folded
from vbench.text.scripts import LATIN, OTHER, script_counts

VERSION = JudgeVersion(RULES, "v1")
LIMIT = (
    "The rules judge sees a wrong script, a refusal, truncation, repetition and empty output. "
    "It cannot see a wrong fact, so its scores are an upper bound."
)

# Code, links and placeholders are in Latin letters whatever the language.
NOT_PROSE = regex.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+|" + PLACEHOLDER_PATTERN, regex.S
)
_SENTENCE_END = regex.compile(r"[.!?।॥۔؟](?:\s|$)")
_CLOSED = regex.compile(r"(?:[.!?।॥۔؟|…\p{Pe}\p{Pf}\"'`*%\p{So}\p{Sk}]|\p{Variation_Selector})$")
_LIST_ITEM = regex.compile(r"\s*(?:[-*•|#]|\d+[.)])")
_FINISHED = {"stop", "end_turn", "stop_sequence", "eos"}
_MIN_LETTERS = 12  # fewer is a number with its unit, a name or an acronym
RUN_WORDS = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    prompt: str | None
    output: str
    language: str | None = None
    bucket: str | None = None
    finish_reason: str | None = None


@per_locale()
def _any_phrase(kind: str) -> regex.Pattern[str]:
    return regex.compile("|".join(folded(phrase) for phrase in phrases(kind)))


def _prompt_has(answer: Answer, kind: str) -> bool:
    return bool(_any_phrase(kind).search(folded(answer.prompt or "")))


def _refusal(answer: Answer) -> str | None:
    if (answer.finish_reason or "").casefold() == "content_filter":
        return "The provider's filter blocked the output."
    output = folded(answer.output).replace("’", "'")
    # A long answer that opens with a disclaimer has still answered, and a translation may say "no".
    if len(output) > 400 or _prompt_has(answer, "refusals"):
        return None
    return "The output declines to answer." if _any_phrase("refusals").search(output) else None


def may_switch_script(answer: Answer) -> bool:
    """Whether the prompt may be asking for any script."""
    return answer.bucket == "translation" or _prompt_has(answer, "switches")


def expected_scripts(asked: Counter[str]) -> set[str]:
    return {script for script, count in asked.items() if count >= 0.2 * asked.total()}


def foreign_scripts(asked: Counter[str], written: Counter[str]) -> Counter[str]:
    # Any Latin is an English term within another script, unless Latin is all there is.
    return Counter({script: n for script, n in written.items() if script not in {*asked, LATIN}})


def wrong_script(answer: Answer) -> str | None:
    asked = script_counts(NOT_PROSE.sub(" ", answer.prompt or ""))
    written = script_counts(NOT_PROSE.sub(" ", answer.output))
    if not asked or written.total() < _MIN_LETTERS or may_switch_script(answer):
        return None
    expected = expected_scripts(asked)
    foreign = foreign_scripts(asked, written)
    if foreign.total() > 0.3 * written.total():
        script = max(foreign, key=lambda name: foreign[name])
        name = "another" if script == OTHER else script
        own = script in native_scripts(answer.language or "")
        reason = "the prompt was typed in Latin letters" if own else "the prompt does not use"
        return f"The output is in {name} script, {'but' if own else 'which'} {reason}."
    in_own_script = sum(written[script] for script in expected - {LATIN})
    if expected - {LATIN} and in_own_script < 0.1 * written.total():
        return f"The prompt is in {min(expected - {LATIN})} script and the output is not."
    return None


def looping_runs(words: list[str]) -> list[bool] | None:
    """If the words loop, say for each run of a few of them whether it is a repeat."""
    runs = list(zip(*(words[start:] for start in range(RUN_WORDS)), strict=False))
    times = Counter(runs)
    repeated = sum(count - 1 for count in times.values() if count >= 3)
    if repeated < 4 or repeated <= 0.3 * len(runs):
        return None
    first = {run: at for at, run in reversed(list(enumerate(runs)))}
    return [times[run] >= 3 and at > first[run] for at, run in enumerate(runs)]


def stuck_letters(output: str) -> regex.Match[str] | None:
    """Find a few letters that come twenty times in a row."""
    return regex.search(r"(\p{L}[^\s]{0,11}?)\1{19}", output[:20_000])


def repetition(answer: Answer) -> str | None:
    if stuck_letters(answer.output) or looping_runs(folded(answer.output).split()):
        return "The output repeats itself in a loop."
    return None


def _truncation(answer: Answer) -> str | None:
    reason = (answer.finish_reason or "").casefold()
    if reason in CUT_OFF_REASONS:
        return "The output hit the token limit."
    output = answer.output.strip()
    if reason in _FINISHED or not output:
        return None
    last_line = output.splitlines()[-1]
    # Without a finish reason, only prose that closes its other sentences can be seen to break off.
    broken_off = (
        len(output) > 200
        and len(_SENTENCE_END.findall(output)) >= 2
        and not _CLOSED.search(output)
        and not (_LIST_ITEM.match(last_line) and len(last_line) < 80)
    )
    return "The output stops mid-sentence." if broken_off or output.endswith("\ufffd") else None


def _empty(answer: Answer) -> str | None:
    return None if answer.output.strip() else "The output is empty."


# Worst first: the check, its failure mode, and how far up from the bottom to the pass mark it is.
_RULES: tuple[tuple[Callable[[Answer], str | None], str, float], ...] = (
    (_refusal, "refusal", 0),
    (wrong_script, "script_confusion", 0.4),
    (_truncation, "truncation", 0.4),
    (repetition, "hallucination", 0.4),
    (_empty, "refusal", 0),
)


def faults(answer: Answer) -> list[str]:
    """Name each fault that code sees: refusal, wrong_script, truncation, repetition or empty."""
    return [rule.__name__.lstrip("_") for rule, _, _ in _RULES if rule(answer)]


def judge_by_rules(answer: Answer, settings: StudySettings | Criterion) -> Verdict:
    found = [(why, mode, height) for rule, mode, height in _RULES if (why := rule(answer))]
    score, mode = settings.scale.high, NO_FAULT
    reasoning = "No fault that code can see. A wrong fact would not be seen."
    if found:
        height = min(height for _, _, height in found)
        score = math.floor(settings.scale.low + height * (settings.pass_mark - settings.scale.low))
        mode = found[0][1]
        reasoning = " ".join(why for why, _, _ in found)
    return Verdict(
        judge=VERSION.judge,
        judge_prompt=VERSION.prompt,
        score=score,
        failure_mode=mode,
        reasoning=reasoning,
        cost_usd=0.0,
    )
