"""Which claims appear, against results that are made up to force them."""

# ruff: noqa: E501  (a case is a row)

import re

import networkx as nx
import numpy as np
import pytest
import torch
from claims import VERDICTS, claims, reasons
from helpers import EVERYTHING, blocks, checked, edges_of, insights, prose, toy

import cora_demo_stepwise as demo

DATA = toy(0.02, 0.008, 500)  # homophily 56%, and both kinds of company are common
RANDOM = toy(0.01, 0.01, 500)
GRAPH = checked(DATA)
NEIGHBOURS = GRAPH.a @ np.eye(3)[GRAPH.y]
ALIKE = NEIGHBOURS[np.arange(1500), GRAPH.y] > NEIGHBOURS.sum(axis=1) / 2
TIED = np.where(ALIKE, 0.95, 0.6)  # a GCN that leads among like neighbours only
LUCK = 0.33


def changed(**fields):
    return DATA.clone().update(fields)


def no_layout(a):
    return np.random.default_rng(0).random((a.shape[0], 2))


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch, figures):
    monkeypatch.setattr(demo, "layout", no_layout)
    monkeypatch.setattr(demo.Narrator, "figure", lambda *_: None)
    monkeypatch.setattr(demo.Narrator, "map", lambda *_: None)
    for name in vars(demo):
        if name.endswith("_figure"):
            monkeypatch.setattr(demo, name, lambda *_: None)


@pytest.fixture
def said(made_up, no_pictures):
    return lambda only, accuracies, data=DATA, **more: made_up(only, accuracies, data, **more)[0]


@pytest.mark.parametrize(
    ("section", "insight", "key"),
    [
        ("baselines", 0, "gcn"),
        ("ladder", 0, "degree"),
        ("ladder", 4, "lpe8"),
        ("recap", 0, "noise"),
        ("recap", 2, "zscored_words"),
        ("robustness", 0, "gcn/random"),
        ("epochs", 0, "lpe8"),
        ("lpe32", 0, "lpe32"),
        ("sgc", 0, "sgc"),
        ("sgc", 1, "x_sgc"),
        ("sgc", 2, "mlp_late"),
        ("few_labels", 0, "gcn_5"),
        ("ego2", 0, "ego2"),
        ("rewire", 0, "rewire100"),
        ("labels", 0, "labels"),
        ("summary", 0, "gcn"),
    ],
)
def test_a_finding_follows_its_verdict(section, insight, key, said):
    for accuracy, verdict in {0.9: "up", 0.6: "level", 0.45: "down"}.items():
        assert claims(said(section, {key: accuracy}))[insight] & set(VERDICTS) == {verdict}


@pytest.mark.parametrize(
    ("section", "insight", "accuracies", "wanted"),
    [
        ("baselines", 0, {"gcn": TIED}, {"homophily", "second opinion"}),
        ("baselines", 0, {"gcn": TIED, "mlp": np.where(ALIKE, 0.1, 0.6)}, {"homophily"}),
        ("baselines", 0, {"gcn": 0.9}, set()),
        ("baselines", 0, {"gcn": np.where(ALIKE, 0.6, 0.95)}, set()),
        ("baselines", 0, {"gcn": np.where(ALIKE, 0.6, 0.2)}, {"drowned out"}),
        ("baselines", 0, {"gcn": 0.4}, set()),
        ("ladder", 0, {"degree_alone": LUCK}, {"in every class"}),
        ("ladder", 0, {"degree_alone": 0.385}, set()),
        ("ladder", 0, {}, {"informative"}),
        ("ladder", 3, {}, {"repeats degree"}),
        ("ladder", 3, {"pagerank": 0.9}, {"informative"}),
        ("ladder", 4, {"gcn": TIED}, {"like coordinates"}),
        ("ladder", 4, {"gcn": 0.9}, {"informative"}),
        ("ladder", 4, {"lpe8_alone": LUCK}, set()),
        ("recap", 0, {}, {"accident"}),
        ("recap", 0, {"noise_alone/train": 0.5}, set()),
        ("recap", 0, {"pagerank": 0.9}, {"accident", "more than noise"}),
        ("recap", 1, {}, set()),
        ("recap", 1, {"pagerank": 0.5}, {"volume", "loud and useless"}),
        ("recap", 1, {"pagerank": 0.5, "quiet_statistics": 0.5}, set()),
        ("recap", 1, {"quiet_statistics": 0.7}, {"volume"}),
        ("recap", 1, {"lpe8": 0.9}, {"volume", "quiet and unheard"}),
        ("recap", 1, {"lpe8": 0.9, "quiet_hints": 0.9}, set()),
        ("recap", 1, {"quiet_hints": 0.5}, {"volume"}),
        ("recap", 2, {"zscored_words": 0.45}, set()),
        ("recap", 2, {"muted_words": 0.45}, set()),
        ("recap", 2, {"zscored_words": 0.45, "muted_words": 0.5}, {"loud ones muted"}),
        ("baselines", 0, {"mlp": 0.1, "gcn": 0.5, "guess": 0.5}, {"guess is as good"}),
        ("robustness", 0, {"gcn": 0.8, "mlp/random": 0.86, "gcn/random": 0.93}, {"errors removed", "fewer errors left"}),
        ("robustness", 0, {"gcn": 0.98, "mlp/random": 0.7, "gcn/random": 0.8}, {"errors removed"}),
        ("robustness", 0, {"gcn": 0.9, "mlp/random": 0.68, "gcn/random": 1}, set()),
        ("robustness", 0, {"mlp": 0.5, "gcn": 0.5, "mlp/random": 0.9}, set()),
        ("robustness", 0, {"gcn": 0.9, "gcn/random": 0.62}, set()),
        ("robustness", 0, {"gcn": 0.9}, set()),
        ("epochs", 0, {}, {"fitted"}),
        ("epochs", 0, {"lpe8@50/train": 0.7, "lpe8": 0.9}, {"still learning"}),
        ("epochs", 0, {"lpe8@50/train": 0.7, "lpe8": 0.45}, {"overfitting"}),
        ("epochs", 0, {"lpe8@50/train": 0.7}, set()),
        ("epochs", 0, {"lpe8": 0.45}, set()),
        ("lpe32", 0, {"lpe32": 0.9, "lpe32_alone": 0.9}, {"finer borders"}),
        ("lpe32", 0, {"lpe32": 0.9}, set()),
        ("sgc", 0, {"sgc": 0.9, "gcn": TIED}, {"homophily"}),
        ("sgc", 0, {"gcn": TIED}, set()),
        ("sgc", 0, {"sgc": 0.9, "gcn": 0.9}, set()),
        ("sgc", 1, {"sgc": 0.9}, {"more loud columns"}),
        ("sgc", 1, {"sgc": 0.9, "strangers_sgc": 0.9}, set()),
        ("sgc", 1, {"sgc": 0.9, "strangers_sgc": 0.75}, set()),
        ("sgc", 1, {"sgc": 0.45}, set()),
        ("sgc", 1, {}, set()),
        ("sgc", 1, {"x_sgc": 0.9}, {"own features"}),
        ("sgc", 2, {"mlp_late": 0.9}, {"mixing alone"}),
        ("sgc", 2, {}, set()),
        ("sgc", 2, {"gcn_bare": 0.9}, {"better weights"}),
        ("sgc", 2, {"gcn_bare": 0.45}, set()),
        ("few_labels", 0, {"gcn_5": 0.9, "gcn": TIED}, {"labels spread"}),
        ("few_labels", 0, {"gcn": TIED}, set()),
        ("rewire", 0, {"gcn": 0.9}, {"whom it hears"}),
        ("rewire", 0, {}, set()),
        ("summary", 0, {}, set()),
        ("summary", 0, {"gcn": TIED}, {"homophily"}),
        ("summary", 0, {"gcn": 0.9, "sgc": 0.9}, {"caught up"}),
        ("summary", 0, {"gcn": 0.9, "sgc": 0.75, "lpe32": 0.8}, {"share of the gap"}),
        ("summary", 0, {"gcn": 0.63, "gcn/random": 0.9, "lpe32": 0.62}, set()),
        ("summary", 0, {"pagerank": 0.9}, {"statistics win"}),
        ("summary", 0, {"gcn": 0.45, "gcn/random": 0.45}, set()),
        ("summary", 0, {"gcn/random": 0.45}, {"splits differ"}),
    ],
)  # fmt: skip
def test_a_reason_needs_its_evidence(section, insight, accuracies, wanted, said):
    assert reasons(insights(said(section, accuracies))[insight]) == wanted


def test_homophily_explains_nothing_where_it_is_at_chance(said):
    text = said(EVERYTHING, {"gcn": TIED, "sgc": 0.9, "gcn_5": 0.9}, RANDOM)
    assert not reasons(" ".join(insights(text))) & {
        "a neighbour is evidence",
        "homophily",
        "like coordinates",
        "labels spread",
    }


def test_where_all_have_like_neighbours_no_other_group_is_needed(said):
    assert "homophily" in claims(said("baselines", {"gcn": 0.9}, toy(0.03, 0.001, 300)))[0]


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


def test_no_hubs_are_spoken_of_where_degrees_are_alike(said):
    ring = changed(edge_index=edges_of(nx.path_graph(1500)))
    assert claims(said("ladder", {"degree_alone": LUCK}, ring))[0] == {"level", "constant"}


def test_a_wide_interval_is_too_few_to_tell(said):
    assert claims(said("baselines", {"mlp": 0.8, "gcn": 0.9}, toy(size=20))) == [{"open"}]


@pytest.mark.parametrize("section", EVERYTHING[1:])
def test_no_section_draws_a_lesson_where_nothing_was_learned(section, said):
    class Everything(dict):
        def get(self, key, default):
            return default if "/" in key else {"gcn": 0.35, "mlp": 0.1}.get(key, LUCK)

    found = claims(said(section, Everything()))
    if section == "mistakes":
        found.pop()  # one node, by hand
    assert found and all(insight == {"nothing"} for insight in found)


def test_slides_without_a_lesson_have_headlines_of_their_own(said):
    keys = ["mlp", *(h.key + end for h in demo.LADDER for end in ("", "_alone"))]
    found = [i.split(".")[0] for i in insights(said("ladder", dict.fromkeys(keys, LUCK)))]
    assert len(set(found)) == 5 and "No lesson" in found[0]


def test_each_split_is_judged_by_itself_and_counts_its_labels(said):
    accuracies = {"mlp": LUCK, "gcn": LUCK, "mlp/random": 0.6, "gcn/random": 0.9}
    text = said("baselines,robustness", accuracies)
    assert claims(text) == [{"nothing"}, {"up"}] and "60 labels" in insights(text)[0]


def test_the_summary_counts_no_gain_between_models_that_learned_nothing(said):
    (insight,) = insights(said("summary", {"mlp": 0.1, "pagerank": LUCK, "gcn": 0.9}))
    assert "gains" not in re.search(r"statistics.*?\. ", insight)[0]


def test_a_lead_over_a_model_that_is_worse_than_luck_is_no_lesson(made_up):
    _, report = made_up("baselines", {"mlp": 0.1, "gcn": LUCK}, DATA)
    assert report["lesson"] == "nothing learned"


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*\.?\d*", text)]


def test_the_share_of_the_gap_runs_from_the_mlp_to_the_gcn(said):
    text = prose(said("summary", {"mlp": 0.5, "lpe32": 0.6, "gcn": 0.9}))
    assert 18 < int(re.search(r"(\d+)% \[", text)[1]) < 32


@pytest.mark.parametrize(
    ("section", "accuracies", "wanted"),
    [
        ("baselines", {"mlp": 0, "gcn": 1}, [100]),
        ("rewire", {"gcn": 1, "rewire25": 1, "rewire50": 0, "rewire100": 0}, [50, 100, 55, 31]),
        ("robustness", {"mlp": 0, "mlp/random": 1, "gcn": 1, "gcn/random": 1}, [0, 100, 100, 0]),
        ("recap", {"noise_alone": 0}, [100, 0, 60]),
        ("ego2", {"ego2_alone": 1}, [100, 33]),
        ("few_labels", {"gcn_5": 0.8, "mlp_50": 0.8, "mlp_100": 0.9}, [50, 5, 50]),
    ],
)
def test_an_insight_quotes_the_right_numbers(section, accuracies, wanted, said):
    assert numbers(insights(said(section, accuracies))[0]) == wanted


@pytest.mark.parametrize(
    ("section", "line", "ours", "theirs"),
    [
        ("sgc", "SGC vs GCN on the random split", "sgc/random", "gcn/random"),
        ("lpe32", "32 vs 8 on the random split", "lpe32/random", "lpe8/random"),
        ("robustness", "GCN vs MLP with 60 labels", "gcn/standard", "mlp/standard"),
    ],
)
def test_a_lead_from_the_other_split_compares_what_it_names(section, line, ours, theirs, said):
    assert f"{line}: +100.0" in said(section, {ours: 1, theirs: 0})


@pytest.mark.parametrize(("hops", "hears"), [(1, 3), (3, 7)])
def test_how_many_features_a_node_has_and_hears(hops, hears, said):
    ring = changed(x=torch.eye(1500), edge_index=edges_of(nx.cycle_graph(1500)))
    assert numbers(insights(said("sgc", {"sgc": 0.9}, ring, hops=hops))[0]) == [1, hears]


def test_the_overview_has_homophily_chance_and_the_nodes_left_over(said):
    nodes = torch.arange(120)
    data = toy(1, 0).update({"train_idx": nodes[::8], "val_idx": [1], "test_idx": nodes[2::4]})
    text = prose(said("overview", {}, data))
    assert re.search(r"random \S+ 33.3 real edges \S+ 100.0", text) and "74 nodes" in text


def test_only_words_are_called_common(said):
    accuracies = {"zscored_words": 0.45, "muted_words": 0.45}
    text = said("recap", accuracies, changed(x=torch.eye(1500, 6)))
    assert claims(text)[2] == {"down", "loud ones muted", "common words"}
    assert "feature's is 0.026." in prose(text)  # sqrt(1/1500)


def test_the_lead_shrinks_for_more_labels_only_if_there_are_more(said):
    nodes = np.random.default_rng(0).permutation(1500)
    plenty = changed(train_idx=nodes[:800], test_idx=nodes[800:])
    accuracies = {"gcn": 0.8, "mlp/random": 0.86, "gcn/random": 0.93}
    assert claims(said("robustness", accuracies, plenty)) == [{"up"}]


def test_ties_are_a_group_of_their_own_and_an_empty_group_is_left_out(said):
    pairs = changed(edge_index=edges_of(nx.cycle_graph(1500)), y=torch.arange(1500) // 2 % 3)
    text = said("baselines", {}, pairs)
    assert "split evenly (960)" in text and "mostly of" not in text


def test_the_commonest_class_is_on_the_first_result_slide(said):
    uneven = changed(y=(torch.arange(1500) % 20 < 7).long())
    assert re.search(r"commonest class +\S+ 6[56]\.", said("baselines", {}, uneven))


def test_a_result_line_gives_score_and_an_unfitted_training_accuracy(said):
    text = said("sgc", {"sgc": 1, "sgc/train": 0})
    assert re.search(r"SGC +#+ 100.0 \+/- 0.0 train 0%\n +vs MLP: \+[34]", text)
    assert not re.search(r"raw features .*train", text)


@pytest.mark.parametrize("g", [nx.complete_graph(30), nx.star_graph(29), nx.gnp_random_graph(30, 0.8, 0)])  # fmt: skip
def test_rewiring_draws_no_lesson_when_little_could_move(g, said):
    data = toy(size=10).update({"edge_index": edges_of(g)})
    assert "could move" in insights(said("rewire", {"gcn": 1, "rewire100": 0}, data))[0]


def test_mistakes_names_the_confused_pair_and_who_gains(said):
    degree = GRAPH.a.sum(axis=1)
    text = said("mistakes", {"gcn": np.where(GRAPH.y == 1, 0.3, 1)})
    assert "class 1 and class 2" in insights(text)[0] and claims(text)[0] == set()
    alike = dict.fromkeys(["mlp", "gcn"], np.where(GRAPH.y == 1, 0.3, 1))
    assert claims(said("mistakes", alike))[0] == {"the MLP too"}
    assert "mixes up" not in insights(said("mistakes", {}))[0]
    assert "mixes up" not in insights(said("mistakes", {}, changed(y=GRAPH.y % 2)))[0]
    for gainers, verdict in ((degree > 20, "up"), (degree < 16, "down")):
        assert claims(said("mistakes", {"gcn": np.where(gainers, 1, 0.6)}))[1] == {verdict}


def test_the_harmed_are_said_to_be_among_other_classes_only_if_they_are(said):
    text = said("mistakes", {"gcn": np.where(ALIKE, 0.9, 0.3)})
    node, harmed, rescued = numbers(insights(text)[2])
    assert claims(text)[2] == {"harmed among others"} and harmed > 60 and rescued == 0
    assert not ALIKE[int(node)] and node in GRAPH.split.test
    assert claims(said("mistakes", {"gcn": np.where(ALIKE, 0.3, 0.9)}))[2] == set()
