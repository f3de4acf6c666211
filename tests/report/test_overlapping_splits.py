from benchmarks.splits import verdict_rates


def test_the_correction_holds_false_verdicts_to_five_percent_where_the_plain_test_does_not():
    plain, corrected = verdict_rates(400, train=0.5, test=0.25, replays=300)
    assert plain > 0.15
    assert corrected < 0.05


def test_a_real_advantage_is_still_found():
    assert verdict_rates(400, train=0.5, test=0.25, replays=50, advantage=0.2)[1] > 0.9
