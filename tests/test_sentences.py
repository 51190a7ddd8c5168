"""Every sentence that depends on a verdict, against results that are made up to force it."""

# ruff: noqa: E501  (a case is a row)

import re

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from helpers import checked, insights, made_up, matrix, prose, toy

import cora_demo_stepwise as demo

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy(0.03, 0.012, 300))
ALIKE, _ = demo.among_their_own(GRAPH.a, GRAPH.y)


@pytest.fixture
def said(tmp_path, capsys):
    def give(section, accuracies, graph=GRAPH, **settings):
        demo.give_lecture(made_up(tmp_path, accuracies, graph, **settings), [section])
        return capsys.readouterr().out

    return give


# The section, what else is made up, a model, and the words if it gets 90%, 60% (a tie) and 40%.
THREE_WAYS = [
    ("baselines", {}, "gcn", "they help", "they make no clear", "they hurt"),
    ("ladder", {"lpe8_alone": 0.8}, "lpe8", "yet, so it gains", "gains nothing clear", "Yet the model loses"),
    ("ego2", {}, "ego2", "so it gains", "gains nothing clear", "Yet the model loses"),
    ("ego2", {"ego2_alone": 0.3}, "ego2", "Yet the model gains,", "little to gain", "So the model loses"),
    ("recap", {}, "noise", "Yet it gains the MLP", "no loss is clear", "and pays"),
    ("recap", {}, "pagerank", "more useful than noise", "not clearly different", "less useful than"),
    ("recap", {}, "zscored_words", "Z-scoring gains", "Z-scoring has no", "Z-scoring costs"),
    ("recap", {}, "zscored_words", "faint but useful", "as easy to find", "too much say"),
    ("robustness", {}, "gcn/random", "favour the GCN", "do not clearly move", "favour the MLP"),
    ("epochs", {}, "lpe8", "200 raise test", "200 bring no clear gain", "200 lower test"),
    ("epochs", {}, "lpe8@2", "50 lower test", "50 bring no clear gain", "50 raise test"),
    ("epochs", {}, "lpe8@2", "50 lower test accuracy: likely the weights", "50 bring no clear gain: there is almost", "50 raise test accuracy: likely it settles"),
    ("epochs", {"lpe8@2/train": 0.5}, "lpe8@2", "is overfitting", "not clearly carry", "it learns carries"),
    ("lpe32", {}, "lpe32_alone", "finer map gains", "is not clearly better", "finer map loses"),
    ("lpe32", {}, "lpe32", "it helps on each", "no clear difference on each", "it hurts on each"),
    ("lpe32", {}, "lpe32/random", "helps on the random", "on each split", "hurts on the random"),
    ("lpe32", {"lpe32_alone": 0.9}, "lpe32", "each split. ;", "decide most", "invite overfitting"),
    ("sgc", {}, "sgc", "so SGC beats", "SGC is within noise", "so SGC trails"),
    ("sgc", {}, "mlp_late", "mixing itself helps", "no clear effect on the MLP", "itself hurts"),
    ("few_labels", {}, "gcn_5", "5 labels per class beats an MLP with 100.", "GCN is within noise of", "GCN does worse than"),
    ("rewire", {}, "rewire100", "Random edges beat", "do about as well", "Not just any edges"),
    ("labels", {"gcn": 0.99}, "labels", "alone to beat", "within noise of features", "features alone beat"),
    ("labels", {"mlp": 0.99}, "labels", "It beats the GCN", "within noise of the GCN", "It trails the GCN"),
    ("summary", {}, "gcn", "Edges help here, because", "Edges make no clear difference, although", "Edges hurt here, although"),
    ("summary", {}, "pagerank", "a node is helps", "a node is does little", "a node is hurts"),
    ("summary", {}, "lpe8", "sits helps", "sits does little", "sits hurts"),
    ("summary", {}, "sgc", "features helps, and does better", "features does little, and is within", "features hurts, and does worse"),
]  # fmt: skip


@pytest.mark.parametrize("row", THREE_WAYS, ids=lambda row: f"{row[0]}: {row[3]}")
def test_an_insight_follows_its_verdict(row, said):
    section, others, key, *words = row
    for accuracy, wanted in zip((0.9, 0.6, 0.4), words):
        found = insights(said(section, others | {key: accuracy}))
        text = " ".join(found[-1:] if section == "ladder" else found) + " ;"
        assert [phrase for phrase in words if phrase in text] == [wanted]


@pytest.mark.parametrize(
    ("alike", "others", "words"),
    [
        (
            0.9,
            0.6,
            r"help\. The GCN leads by (2[789]|3[0-3])\.\d points where most .* no clear lead",
        ),
        (1, 0.75, "lead is widest where most"),
        (0.6, 0.9, "not clearly tied"),
        (
            0.6,
            0.3,
            r"hurt\. The GCN trails by (2[5-9]|3[0-5])\.\d points where most .* another class",
        ),
        (0.3, 0.6, "say more than any average"),
        (0.6 + 0.3 * (1 - ALIKE.mean()), 0.6 - 0.3 * ALIKE.mean(), "the two offset"),
        (0.6, 0.6, "add too little"),
    ],
)
def test_the_baselines_reason_follows_the_two_groups(alike, others, words, said):
    (insight,) = insights(said("baselines", {"gcn": np.where(ALIKE, alike, others)}))
    assert re.search(words, insight)


@pytest.mark.parametrize(
    ("inside", "across", "words"),
    [
        (0.1, 0.01, "above chance. That promises"),
        (0.01, 0.1, "below chance. So neighbours are no second"),
        (0.05, 0.05, "near chance. So it promises a model nothing"),
        (0, 0, "undefined"),
    ],
)
def test_what_homophily_promises(inside, across, words, said):
    assert words in insights(said("overview", {}, checked(toy(inside, across))))[0]


@pytest.mark.parametrize(
    ("section", "accuracies", "words", "absent"),
    [
        ("ego2", {"ego2_alone": 0.8}, "count beats the guess by 4", "not clearly beat"),
        ("ego2", {"ego2_alone": 0.2}, "not clearly beat the guess", "beats"),
        ("ladder", {}, "PageRank is degree all over again", "clustering is degree"),
        ("ladder", {"pagerank": 0.9}, "PageRank beats the guess", "all over again"),
        ("recap", {}, "lines up with the class by luck", "little luck"),
        ("recap", {"noise_alone/train": 0.3}, "little luck", "lines up"),
        ("recap", {"gcn": 0.9, "lpe8": 0.9}, "close all of the gap", "%] of the gap"),
        ("recap", {"gcn": 0.62, "lpe8": 0.9}, "Insight", "of the gap"),
        ("recap", {"gcn": 0.4, "lpe8": 0.9}, "Insight", "of the gap"),
        ("robustness", {"gcn": 0.9, "mlp/random": 0.88}, "Edges stand in for labels", "favour"),
        ("epochs", {"lpe8@2/train": 0.7, "lpe8@50/train": 0.7, "lpe8/train": 0.7}, "not clearly improved", "nothing left"),
        ("sgc", {"gcn": 0.9, "sgc/train": 0.5}, "too alike", "Insight: SGC is"),
        ("sgc", {"gcn": 0.9}, "SGC is within noise", "too alike"),
        ("few_labels", {"gcn_5": 0.8, "mlp_50": 0.8, "mlp_100": 0.9}, "MLP with 20, and is about level with one that has 50.", "save no"),
        ("rewire", {"rewire50": 0.4, "rewire75": 0.4}, "below the MLP at 50% rewired", "never"),
        ("rewire", {"gcn": 0.4}, "below the MLP with its real edges", "never"),
        ("rewire", {}, "never clearly below", "first"),
        ("summary", {"gcn": 0.9, "sgc": 0.9}, "needs no graph layer", "another"),
        ("summary", {"gcn": 0.9, "sgc": 0.75}, "does worse than the GCN", "no graph layer"),
        ("summary", {"gcn": 0.4, "sgc": 0.9}, "(GCN) hurts: -", "no graph layer"),
        ("summary", {"sgc": 0.9, "lpe8": 0.4}, "(SGC) helps: +", "to those helps"),
        ("summary", {"gcn/random": 0.4}, "the answer is another: edges hurt", "Edges hurt here"),
    ],
)  # fmt: skip
def test_a_sentence_needs_its_evidence(section, accuracies, words, absent, said):
    text = prose(said(section, accuracies)).split(" == ", 1)[1]
    assert words in text and absent not in text


@pytest.mark.parametrize(
    ("section", "key"), [("recap", "lpe8"), ("robustness", "lpe8"), ("summary", "lpe32")]
)
def test_the_share_of_the_gap_runs_from_the_mlp_to_the_gcn(section, key, said):
    text = prose(said(section, {"mlp": 0.5, key: 0.6, "gcn": 0.9}))
    assert 15 < int(re.search(r"close (\d+)% \[", text)[1]) < 35


def test_sentences_quote_the_right_numbers(said):
    scores = {"mlp": 0, "gcn": 1, "mlp/random": 1, "gcn/random": 1}
    text = prose(said("baselines", scores))
    assert f"GCN gets {len(GRAPH.split.test)} test nodes right" in text and "happens to 0." in text
    assert "take 100.0 points off the GCN's lead, while the MLP goes from 0% to 100%" in prose(
        said("robustness", scores)
    )
    assert "gets 100% of the 60 labels right, and 0% of the test" in prose(
        said("recap", {"noise_alone": 0})
    )
    assert "degree scores 0%" in prose(said("ladder", {"degree_alone": 0}))
    assert "At epoch 2 it gets 0%" in prose(said("epochs", {"lpe8@2/train": 0}))


@pytest.mark.parametrize(("hops", "hears"), [(1, 3), (3, 7)])
def test_how_many_features_a_node_has_and_hears(hops, hears, said):
    x = sp.eye(900, format="lil")
    x[0, :5] = 1
    ring = GRAPH._replace(x=sp.csr_array(x), a=matrix(nx.cycle_graph(900)))
    assert f"has 1 features, and hears {hears} after {hops} hop" in prose(
        said("sgc", {}, ring, hops=hops)
    )


def test_homophily_and_chance_are_quoted_in_their_places(said, figures):
    cliques = checked(toy(1, 0))
    assert "100.0%, against 33.3% if wired" in said("overview", {}, cliques)
    assert (
        figures["graph.png"].get_suptitle()
        == "100% of the links stay within a class; by chance, 33% would"
    )


def test_rare_words_shout_when_z_scored(said):
    rare = GRAPH._replace(x=sp.csr_array(sp.eye(900, 6)))
    assert "from 1 to 30: the rarest" in prose(said("recap", {"zscored_words": 0.4}, rare))


def test_a_split_with_as_many_labels_is_a_second_opinion(said):
    graph = GRAPH._replace(split=demo.random_split(GRAPH.y, 1))
    assert "second opinion. It agrees" in prose(said("robustness", {}, graph))
    assert "second opinion. It differs" in prose(said("robustness", {"gcn/random": 0.9}, graph))


def test_a_result_line_gives_score_floor_and_an_unfitted_training_accuracy(said):
    text = said("sgc", {"sgc": 1, "sgc/train": 0})
    assert re.search(r"SGC +#####\|########### 100.0 \+/- 0.0 train 0\n +against MLP: \+[34]", text)
    assert not re.search(r"raw features .*train", text)


@pytest.mark.parametrize("section", list(demo.SECTIONS)[1:])
def test_no_section_draws_a_lesson_where_nothing_was_learned(section, said, figures):
    text = said(section, {"mlp": 0.1, "gcn": 0.3, "gcn_5": 0.9})
    assert all("nothing was learned" in insight for insight in insights(text)) and insights(text)
    assert not re.search("helps|hurts|of the gap", text)


@pytest.mark.parametrize("g", [nx.complete_graph(30), nx.star_graph(29)], ids=["complete", "star"])
def test_rewiring_says_when_nothing_could_move(g, said):
    graph = checked(toy(size=10))._replace(a=matrix(g))
    assert insights(said("rewire", {}, graph))[0].startswith("Nothing could move")


def test_rewiring_draws_no_lesson_when_little_could_move(said):
    graph = checked(toy(0.8, 0.8, 10))
    assert "too few for an answer" in insights(said("rewire", {}, graph))[0]
