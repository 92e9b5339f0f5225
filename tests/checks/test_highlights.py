import pytest
from hypothesis import given
from hypothesis import strategies as st

from vbench.checks import rules
from vbench.checks.highlights import highlights
from vbench.checks.rules import Answer

HINDI = "भारत की राजधानी क्या है?"
URDU = "پاکستان کا دارالحکومت کیا ہے؟"
RIGHT = "भारत की राजधानी नई दिल्ली है, जो यमुना के किनारे बसी है।"


@pytest.mark.parametrize(
    ("prompt", "output", "more", "marked"),
    [
        (HINDI, RIGHT, {}, []),
        (HINDI, f"{RIGHT} It has 5 µg of π, and a café\u0301.", {}, []),
        (HINDI, f"{RIGHT} ઘણી મોટી, सच में 首都", {}, ["ઘણી મોટી", "首都"]),
        (HINDI, f"{RIGHT} बहुત बड़ी", {}, ["बहुત"]),  # the whole word, for one letter
        (HINDI, f"{RIGHT} `首都` <PHONE>", {}, []),
        (HINDI, f"<think>首都 ઘણી</think>{RIGHT} 首都", {}, ["首都"]),
        (HINDI, "The capital is <NAME> Nagar.", {}, ["The capital is", "Nagar"]),
        (HINDI, "ભારતની રાજધાની New Delhi છે.", {}, ["ભારતની રાજધાની", "છે"]),
        (HINDI, "The capital is New Delhi.", {"bucket": "translation"}, []),
        (URDU, "پاکستان کا دارالحکومت اسلام آباد है۔", {}, ["है"]),
        ("Rajdhani kya hai?", "Rajdhani Nayi Dilli (दिल्ली) hai.", {"language": "hi"}, []),
        ("Rajdhani kya hai?", RIGHT[:15], {"language": "hi"}, [RIGHT[:15]]),
        ("The Tamil word for water?", "The usual word for water is நீர்.", {}, []),
        (None, "首都", {}, []),
    ],
)
def test_words_in_a_wrong_script(prompt, output, more, marked):
    found = highlights(Answer(prompt=prompt, output=output, **more))
    assert [output[low:high] for low, high in found.wrong_script] == marked


def test_the_scripts_are_named_commonest_first():
    found = highlights(Answer(prompt=HINDI, output=f"{RIGHT} 首都 столица મોટી"))
    assert (found.words, found.scripts) == (3, ("Cyrillic", "Gujarati", "Chinese"))


def test_a_loop_starts_at_its_first_repeat_and_not_at_an_earlier_echo():
    cycle = "one two three four five six seven "
    fresh = " ".join(f"w{at}" for at in range(20))
    opening = f"{cycle}x {cycle}{fresh} {cycle.upper()}"
    found = highlights(Answer(prompt="Count", output=opening + cycle * 9))
    assert found.loop == (len(opening), len(opening + cycle) - len(" seven "))


@pytest.mark.parametrize(
    ("ending", "marked"),
    [
        ("so it goes " * 4 + "so i", "so it goes so it goes"),
        ("so it goes " * 3, ""),
        ("0 " * 14, ""),
    ],
)
def test_a_loop_that_the_rules_pass_is_marked_if_it_ends_the_output(ending, marked):
    answer = Answer(prompt="Count", output="".join(f"w{at} " for at in range(60)) + ending)
    assert not rules.repetition(answer)
    assert answer.output[slice(*highlights(answer).loop or (0, 0))] == marked


def test_stuck_letters_are_a_loop():
    output = "ठीक है " + "हा" * 40
    assert highlights(Answer(prompt=HINDI, output=output)).loop == (7, 13)


@given(
    st.lists(st.sampled_from(["a b c ", "दिल्ली ", "ﷺ", "´", "\x1c", "ہے", "`", "\n", "ઘણી" * 9])),
    st.integers(1, 9),
)
def test_highlights_follow_the_rules_and_stay_within_the_text(pieces, times):
    answer = Answer(prompt=HINDI, output="".join(pieces) * times)
    found = highlights(answer)
    assert found.loop or not rules.repetition(answer)
    assert found.words or not rules.wrong_script(answer)
    ends = [end for span in found.wrong_script for end in span]
    assert ends == sorted(set(ends)) and all(end <= len(answer.output) for end in ends)
