"""Which claims appear, against results that are made up to force them."""

# ruff: noqa: E501  (a case is a row)

import re

import networkx as nx
import numpy as np
import pytest
import torch
from claims import VERDICTS, claims, reasons, summed_up
from helpers import EVERYTHING, NO_PILOT, blocks, checked, edges_of, insights, prose, scores, toy

import cora_demo_stepwise as demo

DATA = toy(0.02, 0.008, 500)  # homophily 56%, and both kinds of company are common
RANDOM = toy(0.01, 0.01, 500)
GRAPH = checked(DATA)
NEIGHBOURS = GRAPH.a @ np.eye(3)[GRAPH.y]
ALIKE = NEIGHBOURS[np.arange(1500), GRAPH.y] > NEIGHBOURS.sum(axis=1) / 2
TIED = np.where(ALIKE, 0.95, 0.6)  # a GCN that leads among like neighbours only
CHANCE = 0.33


def changed(**fields):
    return DATA.clone().update(fields)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch, figures):
    monkeypatch.setattr(demo.Narrator, "map", lambda *_: None)


@pytest.fixture
def said(made_up, no_pictures):
    return lambda only, accuracies, data=DATA, **more: made_up(only, accuracies, data, **more)[0]


@pytest.mark.parametrize(
    ("section", "insight", "key"),
    [
        ("baselines", 0, "gcn"),
        ("baselines", 1, "rewire100"),
        ("ladder", 0, "degree"),
        ("ladder", 4, "lpe8"),
        ("recap", 0, "pagerank"),
        ("robustness", 0, "gcn/random"),
        ("epochs", 0, "lpe8"),
        ("lpe32", 0, "lpe32"),
        ("sgc", 0, "sgc"),
        ("column_scale", 0, "quiet_statistics"),
        ("column_scale", 1, "quiet_hints"),
        ("column_scale", 2, "zscored_words"),
        ("more_labels", 0, "sgc/random"),
        ("late_edges", 0, "mlp_late"),
        ("few_labels", 0, "gcn_5"),
        ("ego2", 0, "ego2"),
        ("rewire", 0, "rewire100"),
        ("labels", 0, "labels"),
    ],
)
def test_a_finding_follows_its_verdict(section, insight, key, said):
    for accuracy, verdict in {0.9: "up", 0.6: "level", 0.45: "down"}.items():
        assert claims(said(section, {key: accuracy}))[insight] & set(VERDICTS) == {verdict}


@pytest.mark.parametrize(
    ("section", "insight", "accuracies", "wanted"),
    [
        ("baselines", 0, {"gcn": 0.9}, set()),
        ("baselines", 0, {"mlp": 0.1, "gcn": 0.5, "guess": 0.5}, {"guess is as good"}),
        ("baselines", 1, {"rewire100": 0.4}, {"drowned out"}),
        ("baselines", 1, {"rewire100": 0.9}, set()),
        ("ladder", 0, {}, {"classes alike"}),
        ("ladder", 0, {"degree": 0.9}, set()),
        ("ladder", 3, {}, {"repeats degree"}),
        ("ladder", 3, {"pagerank": 0.9}, set()),
        ("ladder", 4, {"lpe8": TIED}, {"like coordinates"}),
        ("ladder", 4, {"lpe8": TIED, "lpe8_alone": CHANCE}, set()),
        ("ladder", 4, {"lpe8": 0.8}, set()),
        ("ladder", 4, {"lpe8": 0.8, "gcn": 0.9}, {"share of the gap"}),
        ("ladder", 4, {"pagerank": 0.8, "lpe8": 0.8, "gcn": 0.9}, set()),
        ("ladder", 4, {"lpe8": TIED, "mlp/train": 0.5}, {"did not fit"}),
        ("baselines", 1, {"rewire100": 0.4, "rewire100/train": 0.8}, {"did not fit"}),
        ("epochs", 0, {}, {"flat curves"}),
        ("epochs", 0, {"lpe8@50/train": 0.93}, set()),
        ("epochs", 0, {"lpe8": 0.9}, set()),
        ("epochs", 0, {"lpe8": 0.45}, set()),
        ("sgc", 1, {"x_sgc_rewired": 0.9}, {"own row"}),
        ("sgc", 1, {"sgc_rewired": 0.9}, set()),
        ("summary", 0, {"gcn": TIED, "sgc": 0.7}, {"more evidence"}),
        ("summary", 0, {"gcn": TIED}, set()),  # averaged features alone gain nothing
        ("summary", 0, {"gcn": 0.9, "sgc": 0.7}, set()),
        ("summary", 0, {"gcn": TIED, "sgc": 0.7, "mlp": CHANCE}, set()),  # its features say nothing
        ("recap", 0, {"noise": 0.5}, set()),  # these features are as large as the noise
        ("robustness", 0, {"gcn": 0.8, "mlp/random": 0.86, "gcn/random": 0.93}, {"half the mistakes"}),
        ("robustness", 0, {"gcn": 0.8, "mlp/random": 0.86, "gcn/random": 0.98}, set()),
        ("robustness", 0, {"gcn": 0.8, "mlp/random": 0.86, "gcn/random": 0.89}, set()),
        ("robustness", 0, {"gcn": 0.95, "mlp/random": 0.86, "gcn/random": 0.93}, set()),
        ("robustness", 0, {"mlp": 0.3, "gcn": 0.5, "mlp/random": 0.86, "gcn/random": 0.93}, set()),
        ("robustness", 0, {"gcn": 0.8, "gcn/random": 0.8}, set()),  # half as many, at the same gap
        ("robustness", 0, {"mlp": 0.8, "gcn": 0.9, "mlp/random": 0.6, "gcn/random": 0.8}, set()),
        ("epochs", 0, {"lpe8/val": 0.9}, set()),
        ("epochs", 0, {"lpe8/val": 0.3}, set()),
        ("robustness", 0, {"gcn": 0.98, "mlp/random": 0.7, "gcn/random": 0.8}, set()),
        ("robustness", 0, {"gcn": 0.9, "mlp/random": 0.68, "gcn/random": 1}, set()),
        ("robustness", 0, {"mlp": 0.5, "gcn": 0.5, "mlp/random": 0.9}, set()),
        ("robustness", 0, {"gcn": 0.9, "gcn/random": 0.62}, set()),
        ("lpe32", 0, {"lpe32": 0.9}, {"coordinates may move"}),
        ("lpe32", 0, {}, set()),
        ("lpe32", 0, {"lpe32": 0.45}, set()),
        ("sgc", 0, {"sgc": 0.9, "gcn": 0.9}, {"enough", "averaging alone"}),
        ("sgc", 0, {"sgc": 0.75, "gcn": 0.9}, set()),
        ("sgc", 0, {}, set()),
        ("neighbourhood", 0, {"gcn": TIED}, {"homophily"}),
        ("neighbourhood", 0, {"gcn": 0.9}, set()),
        ("neighbourhood", 0, {"gcn": np.where(ALIKE, 0.6, 0.95)}, set()),
        ("late_edges", 0, {"gcn_bare": 0.9}, {"better weights"}),
        ("late_edges", 0, {"gcn_bare": 0.45}, set()),
        ("summary", 0, {}, set()),
        ("summary", 0, {"pagerank": 0.9}, {"beats both"}),
        ("summary", 0, {"pagerank": 0.9, "gcn": 0.9}, set()),
        ("summary", 0, {"gcn": 0.45, "sgc": 0.45}, {"raw features"}),
    ],
)  # fmt: skip
def test_a_reason_needs_its_evidence(section, insight, accuracies, wanted, said):
    assert reasons(insights(said(section, accuracies))[insight]) == wanted


def test_chance_patterns_are_blamed_only_where_random_columns_hurt(said):
    words = changed(x=torch.eye(1500, 6))
    assert "chance patterns" in claims(said("recap", {"noise": 0.5}, words))[0]
    assert "chance patterns" not in claims(said("recap", {}, words))[0]


def test_a_statistic_that_helps_is_explained_only_if_the_classes_differ_in_it(said):
    demo.LADDER[:] = [demo.Hint("mine", "mine", lambda g: np.arange(len(g)), "a row number")]
    assert claims(said("ladder", {"mine": 0.9})) == [{"up", "classes differ"}]
    assert claims(said("ladder", {})) == [{"level"}]


@pytest.mark.parametrize(
    ("accuracies", "helped"),
    [
        (
            {"pagerank": 0.55, "lpe32": 0.8, "sgc": 0.9, "gcn": 0.9},
            ["not help", "help", "match"],
        ),
        ({"pagerank": 0.8, "lpe8": 0.8, "lpe32": 0.8, "sgc": 0.75, "gcn": 0.9}, ["help", "no clear", "help"]),
        ({"sgc": 0.45, "gcn": 0.45}, ["no clear", "no clear", "hurt"]),
        ({"lpe8": 0.8}, ["no clear", "help", "no clear"]),
        ({"lpe8": 0.8, "lpe32": 0.45}, ["no clear", "mixed", "no clear"]),
        ({"pagerank": 0.45, "lpe8": 0.45, "lpe32": 0.45}, ["not help", "not help", "no clear"]),
        ({"pagerank": 0.7, "lpe8": 0.8, "lpe32": 0.8, "sgc": 0.8}, ["help", "help", "help"]),
    ],
)  # fmt: skip
def test_the_summary_judges_statistics_position_and_averaging(accuracies, helped, said):
    text = said("summary", accuracies)
    assert summed_up(text) == helped
    finding = insights(text)[0].split(".")[0]
    assert finding.count("helps") < 2 and finding.count("no clear") < 2


def test_one_layer_has_no_rounds_to_learn_between(said):
    assert "averaging alone" not in claims(said("sgc", {"sgc": 0.9, "gcn": 0.9}, layers=1))[0]


def test_subjects_that_share_a_verdict_share_its_verb():
    verdicts = {"the statistics": "does not help", "position": "helps", "SGC": "helps"}
    assert demo.one_sentence(verdicts) == "The statistics do not help, and position and SGC help"
    unsure = dict.fromkeys(verdicts, "may help or hurt")
    assert demo.one_sentence(unsure) == "The statistics, position and SGC may help or hurt"
    assert demo.one_sentence({"SGC": "matches the GCN"}) == "SGC matches the GCN"


def test_the_same_verdict_on_both_kinds_of_edges_is_given_once(said):
    finding = insights(said("sgc", {"x_sgc": 0.9, "x_sgc_rewired": 0.9}))[1].split(".")[0]
    assert re.findall("helps|hurts|real|random", finding) == ["helps", "real", "random"]


def test_each_rungs_title_has_the_rival_of_its_whisker(said):
    found = claims(said("ladder", dict.fromkeys(["clustering", "kcore", "lpe8"], 0.45)))
    assert [each & set(VERDICTS) for each in found] == [{v} for v in ("level", "down", "down", "level", "down")]  # fmt: skip


def test_only_a_smooth_position_is_said_to_be_alike_among_neighbours(said):
    demo.LADDER[:] = [demo.Hint("mine", "mine", lambda g: np.arange(len(g)) % 7, "it", "position")]
    assert claims(said("ladder", {"mine": TIED})) == [{"up"}]


@pytest.mark.parametrize(("loser", "lesson"), [("mlp", "Edges help"), ("gcn", "Edges hurt")])
def test_a_loser_that_did_not_fit_is_no_lesson_about_edges(loser, lesson, said):
    assert lesson in said("baselines", {loser: 0.45})
    text = prose(said("baselines,summary", {loser: 0.45, f"{loser}/train": 0}))
    assert lesson not in text and f'"{loser.upper()}" did not fit its training labels: it gets 0%' in text  # fmt: skip


def test_the_bad_edges_slide_judges_each_kind_of_edges_by_itself(said):
    text = said("sgc", {"sgc": 1, "x_sgc": 0, "sgc_rewired": 0, "x_sgc_rewired": 1})
    assert re.findall(r"keeping X: (\S+)", text) == ["-100.0", "+100.0"]
    assert re.findall("helps|hurts|real|random", insights(text)[1]) == ["hurts", "real", "helps", "random"]  # fmt: skip


def test_homophily_explains_nothing_where_it_is_at_chance(said):
    text = said(EVERYTHING, {"gcn": TIED, "lpe8": TIED}, RANDOM)
    unfounded = {"a neighbour is evidence", "homophily", "like coordinates"}
    assert not reasons(" ".join(insights(text))) & unfounded


def test_where_all_have_like_neighbours_no_other_group_is_needed(said):
    assert "homophily" in claims(said("neighbourhood", {"gcn": 0.9}, toy(0.03, 0.001, 300)))[0]


@pytest.mark.parametrize(
    ("share", "level", "wanted"),
    [
        (0.6, "well above", {"a neighbour is evidence"}),
        (0.03, "not far from", set()),  # clearly above chance, and too little to matter
        (0, "not far from", set()),
    ],
)
def test_what_homophily_promises(share, level, wanted, said):
    text = said("overview", {}, changed(edge_index=blocks(GRAPH.y, 40, share)))
    assert level in insights(text)[0] and claims(text) == [wanted]


def test_homophily_below_chance_and_with_no_edges(said):
    assert "well below" in insights(said("overview", {}, toy(0.01, 0.1)))[0]
    assert "cannot say" in insights(said("overview", {}, toy(0, 0)))[0]


def test_a_constant_column_is_called_so(said):
    ring = changed(edge_index=edges_of(nx.cycle_graph(1500)))
    assert claims(said("ladder", {}, ring))[0] == {"level", "constant"}


def test_a_few_hubs_do_not_hide_that_the_classes_differ_in_degree(said):
    rng = np.random.default_rng(0)
    pull = (1 + rng.pareto(1.1, 1500)) * 3.0 ** (GRAPH.y == 0)
    skewed = changed(edge_index=rng.choice(1500, (2, 4000), p=pull / pull.sum()))
    found = insights(said("baselines,ladder", {"rewire100": 0.4}, skewed))
    assert not reasons(" ".join(found[:-4])) & {"classes alike", "drowned out"}


@pytest.mark.parametrize("scores", [(0.8, 0.9), (0.9, 0.8)])
def test_a_wide_interval_is_too_noisy_to_tell(scores, said):
    assert claims(said("baselines", dict(zip(["mlp", "gcn"], scores)), toy(size=20)))[0] == {"open"}


@pytest.mark.parametrize(
    "section", [s for s in EVERYTHING[1:] if s not in ("hidden_space", "each_alone")]
)
def test_no_section_draws_a_lesson_where_nothing_was_learned(section, said):
    class Everything(dict):
        def get(self, key, default):
            return default if "/" in key else {"gcn": 0.35, "mlp": 0.1}.get(key, CHANCE)

    found = claims(said(section, Everything()))
    found = [insight for insight in found if insight not in ({"corrected"}, {"misled"})]  # one node
    assert found and all(insight == {"nothing"} for insight in found)


def test_only_a_feature_that_clearly_beats_chance_is_named(said):
    nothing = {f"{key}_alone": CHANCE for key in [*(hint.key for hint in demo.LADDER), "lpe32"]}
    assert "chance: none of them." in said("each_alone", nothing)
    assert "chance: core number." in said("each_alone", nothing | {"kcore_alone": 0.6})


def test_position_says_who_gets_zeros_only_if_all_outside_the_largest_component_do(said):
    assert "largest component" not in prose(said("ladder", {}))
    linked = DATA.edge_index[:, (DATA.edge_index >= 200).all(dim=0)]
    assert "0 for the 200 nodes outside" in prose(said("ladder", {}, changed(edge_index=linked)))
    with_a_path = torch.cat([linked, edges_of(nx.path_graph(100))], dim=1)  # it has smooth ones
    assert "largest component" not in prose(said("ladder", {}, changed(edge_index=with_a_path)))


def test_two_seeds_that_disagree_are_too_noisy_and_have_not_learned_nothing(tmp_path, capsys):
    def mine(lab, say, t):
        y = lab.graph.y
        halves = [np.where(np.arange(1500) % n, y, (y + 1) % 3) for n in (2, 9)]
        model = lab.record("mine", "mine", halves)
        say.finding("It gains", model)
        say.reason("It drowns out its own.")
        assert demo.lesson(model, model) == "no clear difference"

    demo.run_lecture(DATA, [mine], 2, tmp_path, **NO_PILOT)
    assert claims(capsys.readouterr().out) == [{"undecided"}]


def test_slides_without_a_lesson_have_headlines_of_their_own(said):
    keys = ["mlp", *(hint.key for hint in demo.LADDER)]
    found = [i.split(".")[0] for i in insights(said("ladder", dict.fromkeys(keys, CHANCE)))]
    assert len(set(found)) == 5 and "No lesson" in found[0]


def test_each_split_is_judged_by_itself(said):
    accuracies = {"mlp": CHANCE, "gcn": CHANCE, "mlp/random": 0.6, "gcn/random": 0.9}
    assert claims(said("neighbourhood,robustness", accuracies)) == [{"nothing"}, {"up"}]


def test_the_summary_counts_no_gain_between_models_that_learned_nothing(said):
    (insight,) = insights(said("summary", {"mlp": 0.1, "pagerank": CHANCE, "gcn": 0.9}))
    assert "statistics stay near chance" in insight


def test_a_lead_over_a_model_that_is_worse_than_chance_is_no_lesson(made_up):
    _, report = made_up("baselines", {"mlp": 0.1, "gcn": CHANCE}, DATA)
    assert report["lesson"] == "nothing learned"


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*\.?\d*", text)]


def test_the_share_of_the_gap_runs_from_the_mlp_to_the_gcn(said):
    text = insights(said("lpe32", {"mlp": 0.5, "lpe8": 0.4, "lpe32": 0.6, "gcn": 0.9}))[0]
    assert 18 < int(re.search(r"(\d+)%", text)[1]) < 32


@pytest.mark.parametrize(
    ("section", "accuracies", "wanted"),
    [
        ("baselines", {"mlp": 0, "gcn": 1}, [100]),
        ("rewire", {"gcn": 1, "rewire25": 1, "rewire50": 0, "rewire100": 0}, [50]),
        ("few_labels", {"gcn_5": 0.8, "mlp_50": 0.8, "mlp_100": 0.9}, [50, 5]),
    ],
)
def test_an_insight_quotes_the_right_numbers(section, accuracies, wanted, said):
    assert numbers(insights(said(section, accuracies))[0]) == wanted


def test_both_splits_have_their_bars(said):
    text = said("robustness", {"mlp": 0, "gcn": 1, "mlp/random": 1, "gcn/random": 0})
    assert re.findall(r"(\w+), (\d+) labels +\S+ (\S+)", text) == [
        ("MLP", "60", "0.0"),
        ("GCN", "60", "100.0"),
        ("MLP", "900", "100.0"),
        ("GCN", "900", "0.0"),
    ]


@pytest.mark.parametrize(
    ("section", "line", "ours", "theirs"),
    [
        ("more_labels", "SGC minus GCN", "sgc/random", "gcn/random"),
        ("sgc", "SGC minus GCN", "sgc", "gcn"),
        ("ladder", "Difference from the plain MLP", "degree", "mlp"),
        ("lpe32", "32 coordinates minus 8", "lpe32", "lpe8"),
        ("recap", "Statistics minus random columns", "pagerank", "noise"),
        ("robustness", "GCN minus MLP", "gcn/random", "mlp/random"),
    ],
)
def test_a_difference_compares_what_it_names(section, line, ours, theirs, said):
    assert f"{line}: +100.0" in said(section, {ours: 1, theirs: 0})


def test_the_overview_has_homophily_chance_and_the_largest_component(said):
    text = prose(said("overview", {}, toy(1, 0)))
    assert re.search(r"random edges \S+ 33.3 .* real edges \S+ 100.0", text)
    assert numbers(text.split("pieces:")[1].split("labels:")[0]) == [3, 40, 1]


def test_ties_are_a_group_of_their_own_and_an_empty_group_is_left_out(said):
    pairs = changed(edge_index=edges_of(nx.cycle_graph(1500)), y=torch.arange(1500) // 2 % 3)
    text = said("neighbourhood", {}, pairs)
    assert "split evenly (960)" in text and "mostly of" not in text.split("MLP's:")[1]


def test_the_commonest_class_is_on_the_first_result_slide(said):
    uneven = changed(y=(torch.arange(1500) % 20 < 7).long())
    assert re.search(r"commonest class +\S+ 6[56]\.", said("baselines", {}, uneven))


def test_a_bar_gives_the_score_and_an_unfitted_training_accuracy(said):
    text = said("baselines", {"gcn": 1, "gcn/train": 0})
    assert re.search(r"GCN: .* #+ 100.0 \+/- 0.0 train 0%", text)
    assert not re.search(r"MLP: .*#.*train", text)


@pytest.mark.parametrize("g", [nx.complete_graph(30), nx.star_graph(29), nx.gnp_random_graph(30, 0.8, 0)])  # fmt: skip
def test_rewiring_draws_no_lesson_when_little_could_move(g, said):
    data = toy(size=10).update({"edge_index": edges_of(g)})
    found = insights(said("baselines,rewire", {"mlp": 1, "gcn": 1, "rewire100": 0}, data))
    assert sum("could move" in insight for insight in found) == 2
    assert not reasons(" ".join(found)) & {"drowned out"}


def test_mistakes_counts_the_most_confused_pair_in_both_directions(made_up):
    text, report = made_up("mistakes", {"gcn": np.array([0.95, 0.3, 1])[GRAPH.y]}, DATA)
    counts = re.findall(r"(class . and class .) +(\S+)", text)
    assert counts[0][0] == "class 1 and class 2" and counts[0][0] in insights(text)[0]
    wrong = len(GRAPH.split.test) * (1 - scores(report)["gcn", "standard"][0])
    assert sum(float(times) for _, times in counts) == pytest.approx(wrong)


def test_a_narrow_gap_is_not_divided_by(said):
    accuracies = {"mlp": 0.6, "lpe32": 0.62, "gcn": 0.64}
    assert claims(said("lpe32", accuracies)) == [{"up", "coordinates may move"}]
