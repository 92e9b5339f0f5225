"""Who has decided a study's battles, and so whose ratings to show first."""

from vbench.analysis.battles import battles
from vbench.analysis.data import StudyData
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.store.results import preferences


def has_battles(data: StudyData) -> bool:
    return not preferences_of(data).battles.empty


def criteria_with_battles(data: StudyData) -> list[str]:
    return data.derived(_criteria)


def _criteria(data: StudyData) -> list[str]:
    names, study = data.study.settings.all_criteria, data.study.id
    with data.store.reading() as connection:
        found = [name for name in names if preferences.has_any(connection, study, name)]
    # A vote that was taken back is still stored.
    return [name for name in found if name != data.criterion.name or has_battles(data)]


def has_only_battles(data: StudyData) -> bool:
    """Whether the study has battles, and no score of any kind on this criterion."""
    return not (data.versions or len(data.stored_ratings) or data.has_checks) and has_battles(data)


def sources(view: View) -> list[str]:
    found = preferences_of(view.data)
    is_judged, is_voted = bool(found.versions), not found.votes.empty
    can_correct = is_judged and is_voted and not view.hand_picked_by
    offered = {"judge": is_judged, "human": is_voted, "corrected": can_correct}
    return [source for source, is_there in offered.items() if is_there]


def best_source(view: View, version: JudgeVersion | None) -> str:
    """Choose corrected ratings if every model has enough votes, as is done for scores."""
    offered = sources(view)
    if "corrected" not in offered:
        return next(iter(offered), "judge")
    frame = battles(view, version)
    if frame["judge"].isna().all():
        return "human"
    frame = frame.assign(voted_prompt=frame["family"].where(frame["human"].notna()))
    sides = frame.melt("voted_prompt", ["model_a", "model_b"], value_name="model")
    prompts = sides.groupby("model")["voted_prompt"].nunique()
    return "corrected" if prompts.min() >= MIN_RATED_PROMPTS else "judge"
