import random

import pytest

from dropedge_lab.lab.storage.descriptions import (
    of_experiment,
    of_sweep,
    with_ours,
    without_old_text,
)

NOTES = ["Mine.", "[The latest](#/experiments/1/runs/a)", "| a | b |", "<!-- mine -->", "    x=1"]


def old(name, text):
    return f"<!-- {name}, by dropedge-lab -->\n\n{text}\n\n<!-- end of {name} -->"


@pytest.mark.parametrize("ours", [of_sweep, of_experiment])
def test_a_users_words_outlast_any_turns_of_their_edits_and_ours(ours):
    rng, text, notes = random.Random(0), "", []
    for turn in range(40):
        notes.append(f"{rng.choice(NOTES)} {turn}.")
        paragraphs = text.split("\n\n")
        paragraphs.insert(rng.randint(0, len(paragraphs)), notes[-1])
        wanted = ours("1", rng.choice("ab"))
        text = with_ours("\n\n".join(paragraphs), wanted)
        assert [text.count(each) for each in (*notes, *wanted)] == [1] * (len(notes) + len(wanted))
        assert with_ours(text, wanted) == text
    assert {*with_ours(text, []).splitlines()} - {""} == {*notes}


def test_our_part_never_pushes_out_the_end_of_a_long_note():
    assert with_ours("x" * 7900, of_sweep("1", "a")) == "x" * 7900


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"Mine.\n\n{old('state', 'Finished in 8 s.')}\n\nAlso.", "Mine.\n\nAlso."),
        (old("table", "| a&emsp; | b |\n| 1&emsp; | 2 |"), ""),
        (old("state", "[The latest sweep](#/experiments/1/runs/a?b=c) · Finished in 8 s."), ""),
        (old("state", "**Running:** 1/2 trainings done, about 1 min 3 s left."), ""),
        (old("table", "| a | b |\n| 1 | 2 | odd!\nMine."), "| 1 | 2 | odd!\nMine."),
        ("<!-- state, by dropedge-lab -->\nI cut its end off.", "I cut its end off."),
    ],
)
def test_of_an_old_description_only_what_we_wrote_goes(text, left):
    kept = without_old_text(text, lambda: ["Finished in 8 s.", "| a | b |\n| 1 | 2 |"])
    assert kept.rpartition("up to date:*")[2].strip() == left
