"""Telling the user what an import did."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from vbench.domain.errors import InputError, listing, quoted
from vbench.domain.records import Source
from vbench.domain.schema import OVERALL
from vbench.domain.study import StudyRecord
from vbench.pipeline.intake.admission import Admission
from vbench.pipeline.intake.cleaning import Cleaner
from vbench.pipeline.intake.counts import MergeCounts
from vbench.pipeline.intake.declarations import Declarations
from vbench.pipeline.intake.erasure import places
from vbench.pipeline.intake.merging import Merger
from vbench.pipeline.intake.roster import DECLINED, LEFT_OUT, UNDECIDED, WITHDRAWN
from vbench.pipeline.intake.voice import Recording
from vbench.store.transfer.import_buffer import ImportBuffer
from vbench.text.labels import counted, value_label

_WHO = {
    WITHDRAWN: "who has withdrawn",
    DECLINED: "who refused on a form",
    UNDECIDED: "whose consent on a form is unclear",
    LEFT_OUT: "whom an import left out of a chat",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportSummary:
    study: StudyRecord
    added: MergeCounts
    notes: list[str]
    warnings: list[str] = field(default_factory=list)  # of what is missing; show them first
    skipped: list[InputError] = field(default_factory=list)
    removed: Counter[str] = field(default_factory=Counter)
    criteria: Sequence[str] = (OVERALL,)  # those on which it has scores
    is_public: bool = False
    waiting: int = 0  # voice notes
    recordings: list[Recording] = field(default_factory=list)

    def summary(self) -> str:
        added, settings = self.added, self.study.settings
        kind = "simulated study" if settings.simulated else "study"
        study = f"the {kind} {quoted(self.study.name)}"
        prompts = counted(added.prompts, "prompt")
        if added.participants:
            prompts += f" from {counted(added.participants, 'participant')}"
        sentences = [f"Added {prompts} to {study}."]
        if added.generations or added.verdicts or added.ratings or added.scores:
            if OVERALL in self.criteria or not self.criteria:
                study += f" (scale {settings.scale}, pass mark {settings.pass_mark:g})"
            sentences = [
                f"Added {prompts}, {counted(added.generations, 'generation')}, "
                f"{counted(added.verdicts, 'verdict')} and {counted(added.ratings, 'rating')} to "
                f"{study}."
            ]
        if added.preferences and (added.verdicts or added.ratings):
            sentences.append(f"It also added {counted(added.preferences, 'preference')}.")
        elif added.preferences:
            sentences = [
                f"Added {prompts}, {counted(added.generations, 'generation')} and "
                f"{counted(added.preferences, 'preference')} to the {kind} "
                f"{quoted(self.study.name)}."
            ]
        if added.scores > added.verdicts + added.ratings:
            sentences.append(f"Counting each criterion, it added {counted(added.scores, 'score')}.")
        for count, noun, what in (
            (added.superseded, "rating", "replaced an earlier one by the same rater"),
            (added.superseded_votes, "vote", "replaced an earlier one by the same rater"),
            (added.filled, "row", "filled in missing values"),
            (added.repeats, "duplicate row", "held nothing new"),
        ):
            if count:
                sentences.append(f"{counted(count, noun)} {what}.")
        if self.skipped:
            sentences.append(f"Skipped {counted(len(self.skipped), 'bad row')}.")
        if added.verdicts or added.ratings:
            sentences += self._low_pass_marks()
        if self.is_public:
            sentences.append("Its text is kept as public, and was not scrubbed.")
        if self.removed:
            kinds = (
                f"{value_label('removed', kind)} ({n:,})" for kind, n in self.removed.most_common()
            )
            sentences.append(f"Personal data removed: {listing(kinds, 20)}.")
        if self.waiting:
            verb = "awaits" if self.waiting == 1 else "await"
            sentences.append(
                f"{counted(self.waiting, 'voice note')} {verb} a confirmed transcript on the "
                "Prompts page."
            )
        return " ".join(sentences)

    def _low_pass_marks(self) -> list[str]:
        low = [
            one.name
            for one in map(self.study.settings.criterion, self.criteria)
            if one.pass_mark < (one.scale.low + one.scale.high) / 2
        ]
        which = "that scale" if low == [OVERALL] else f"the scale of {listing(low)}"
        return [f"The pass mark is low for {which}; set another with --pass-mark."] if low else []


def intake_warnings(
    sources: Sequence[Source], merger: Merger, cleaner: Cleaner, declarations: Declarations
) -> list[str]:
    """What an import lacks, and what it left behind."""
    prompts = [slot.record for slot in merger.prompts]
    of_readers = list(dict.fromkeys(warning for source in sources for warning in source.warnings))
    textless = {
        "prompts": bool(prompts) and not any(prompt.text for prompt in prompts),
        "outputs": merger.has_generations and not merger.has_outputs,
    }
    warnings = []
    if lacking := [what for what, is_lacking in textless.items() if is_lacking]:
        warnings.append(
            f"This import brings no text for its {' or '.join(lacking)}, so judges and raters "
            "have nothing to read. If a column holds it, name that with --column."
        )
    is_checked = any(prompt.answer or prompt.pattern for prompt in prompts)
    if merger.has_generations and not (declarations.scored or declarations.compared or is_checked):
        warnings.append(
            "This import brings no scores. If a column holds them, name it with --column; "
            "otherwise judge or rate the outputs."
        )
    elif prompts and of_readers and not merger.has_generations:
        warnings.append("This import brings only prompts, with no outputs and no scores.")
    for reason, who in _WHO.items():
        if rows := cleaner.admission.left_out[reason]:
            warnings.append(f"Left out {counted(rows, 'row')} from someone {who}.")
    if cleaner.not_kept:
        warnings.append(
            f"Scrubbed {counted(cleaner.not_kept, 'row')} in spite of --public, since the study "
            "has their prompts as scrubbed text. Import into a new study to keep them as they are."
        )
    return warnings + of_readers


def intake_notes(buffer: ImportBuffer) -> list[str]:
    """What the user should know of, before the new prompts are saved."""
    notes = []
    shared = sum(
        len(slots) > 1
        and len({(slot.record.history, slot.record.follows) for slot in slots}) < len(slots)
        and any(slot.id is None for slot in slots)
        for slots in buffer.prompts_by_text.values()
    )
    generations, textless = buffer.count_generations()
    if shared and not generations:
        notes.append(
            f"Duplicates: {counted(shared, 'text')} came from more than one person or id, and "
            "each was kept."
        )
    if 0 < textless < generations:
        notes.append(
            f"The study has {counted(textless, 'generation')} with no output, beside others that "
            "have one. If that is a surprise, check that the files agree on prompt_id, model, "
            "sample and temperature."
        )
    return notes


def erasure_notes(
    admission: Admission, sources: Sequence[Source], lost_names: Counter[str]
) -> list[str]:
    """What the import changed of what was stored before it."""
    roster, notes = admission.roster, []
    for (reason, who), prompts in admission.exclusions.erased.items():
        whose = (
            f"of {who}, {_WHO[reason]}" if who else "that came from someone who is not taking part"
        )
        notes.append(f"Erased {counted(prompts, 'prompt')} {whose}, and all that came from them.")
    if lost_names:
        notes.append(
            f"Erased names or details that are now known to be private from {places(lost_names)}."
        )
    if admission.moved:
        pairs = listing((f"{old} is now {new}" for old, new in admission.moved.items()), 6)
        notes.append(f"This import shows who sent some earlier prompts: {pairs}.")
    refusers = (roster.add(person) for source in sources for person in source.declined)
    sharing = {who for one in refusers for who in roster.sharing_a_contact(one)}
    if staying := sorted(who for who in sharing if not roster.reason_out(who)):
        notes.append(
            f"A refusal has the address or number of {listing(staying)}, but another name. If it "
            "is theirs, erase their prompts with `vbench withdraw`, or on the Prompts page."
        )
    return notes
