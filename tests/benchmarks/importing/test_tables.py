import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from acbench import InputError

COLUMNS = {"step_column": "step", "score_column": "score"}
MEANS = [(1000, 2.5, None, 7)]
EVALUATIONS = [(1000, 4.5, None)]


@pytest.mark.parametrize(
    ("header", "row", "episodes", "evaluations"),
    [
        (
            "time/total_timesteps,rollout/ep_rew_mean,time/time_elapsed,eval/mean_reward",
            "1000,2.5,7,\n1000,,,4.5",
            MEANS,
            EVALUATIONS,
        ),
        ("eprewmean,time_elapsed,total_timesteps", "2.5,7,1000", MEANS, []),
        (
            "config,episode_reward_mean,timesteps_total,time_total_s",
            '"{1, 2}",nan,500,3\n"{1,\n2}",2.5,1000,7',
            MEANS,
            [],
        ),
        ("AverageEpRet\tAverageTestEpRet\tTotalEnvInteracts\tTime", "2.5\t4.5\t1000\t7", MEANS, EVALUATIONS),
        ("iteration\tmean\tstd_dev", "1000\t4.500\t1.100", [], EVALUATIONS),
        ("steps\telapsed\tmean\tstdev", "1000\t7\t4.5\t1", [], EVALUATIONS),
        ("Wall time,Step,Value", "1.6e9,1000,4.5", [], EVALUATIONS),
    ],
)
def test_known_layouts_need_no_columns(write, imported, header, row, episodes, evaluations):
    run = imported(write(f"{header}\n{row}\n"))
    assert (run.episodes, run.evaluations) == (episodes, evaluations)
    assert run.record.settings == {"steps": 1000} | ({"episode_rows": "means"} if episodes else {})
    assert run.record.final_score == (4.5 if evaluations else None)


def test_a_chosen_column_replaces_the_known_one(write, imported):
    path = write("iteration,mean,std_dev,median\n10,1,0,2\n")
    assert imported(path, score_column="median").evaluations == [(10, 2, None)]


def test_kind_and_unit(write, imported):
    path = write("step,score\n400,1\n800,2\n800,4\n")
    assert imported(path, **COLUMNS).record.final_score == 3
    run = imported(path, env="pong", kind="episodes", unit="frames", **COLUMNS)
    assert run.episodes == [(100, 1, None, None), (200, 2, None, None), (200, 4, None, None)]
    assert (run.record.settings, run.record.frames) == ({"steps": 200}, 800)


@pytest.mark.parametrize(
    "text",
    [
        "Pong: step and score\n\nStep , Score\n1000, -1234.5\n",
        "sep=;\nstep;score\n1.000;-1.234,5\n",
        'step,score\n"1,000","-1,234.5"\n',
        "step\tscore\n1\u00a0000\t\u22121\u00a0234,5\n",
        "  step   score\n  1e3    -1.2345E+03\n",
        "step|score|note\r# begun\r1000|-1234.5\r",
    ],
)
def test_ways_of_saving_a_table(write, imported, text):
    assert imported(write(text), **COLUMNS).evaluations == [(1000, -1234.5, None)]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    scores=st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_dialect_gives_the_exact_scores(write, imported, scores, delimiter, mark, quoting, ending):
    rows = [(1000 * (place + 1), score) for place, score in enumerate([0.5, *scores])]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([("step", "score"), *((step, repr(score).replace(".", mark)) for step, score in rows)])
    assert imported(write(text.getvalue()), **COLUMNS).evaluations == [(*row, None) for row in rows]


def test_an_ambiguous_number_needs_the_decimal_mark(write, imported):
    path = write("step;score\n10;1,234\n")
    with pytest.raises(InputError, match=r"line 2: '1,234'.*--decimal"):
        imported(path, **COLUMNS)
    assert imported(path, decimal="comma", **COLUMNS).record.final_score == 1.234
    assert imported(path, decimal="point", **COLUMNS).record.final_score == 1234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("step,score\n", "no scores"),
        ("step,score\n0,1\n", "at step 0"),
        ("step,scores\n1,2\n", "Did you mean 'scores'"),
        ("step,score,score\n1,2,3\n", "more than one column"),
        ("step,score\n1,2,5\n", "line 2: 3 cells"),
        ("step,score\n1,inf\n", "line 2: 'inf'"),
        ("step;score\n1;2.5\n2;2,5\n", "line 3: '2,5'"),
        ("step,score\n1.5,2\n", "line 2: 'step' must be a whole number"),
        ("step,score\n1,2\n,3\n", "line 3: 'step' must be a whole number"),
        ("step,score\n2,1\n1,1\n", "line 3: 'step' goes backwards"),
        ("seed,step,score\n0,1,1\n1,1,2\n", "line 3: 'seed' changes"),
        ('step,score\n1,"2\n2,3\n', "broken quoting"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(write, imported, text, cause):
    with pytest.raises(InputError, match=cause):
        imported(write(text), **COLUMNS)


def test_an_unknown_layout_lists_its_columns(write, imported):
    with pytest.raises(InputError, match=r"--step-column.*'tick', 'points'"):
        imported(write("Results of the second run\ntick;points\n1;2\n"))


def test_other_encodings_are_refused(logs, imported):
    (logs / "log.csv").write_text("step,score\n1,2\n", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        imported(logs / "log.csv", **COLUMNS)


def test_scores_that_stop_early_are_noted(write, imported):
    assert "end at step 10 of 20" in imported(write("step,score\n10,1\n20,nan\n"), **COLUMNS).notes
