"""Clique search against NetworkX and hand calculations."""

from itertools import product

import networkx as nx
import numpy as np
import pytest

from companions import max_clique as clique
from companions.common import datasets

PATH = nx.to_numpy_array(nx.Graph([(0, 2), (2, 1)]), nodelist=range(3))


def objective(a, x):
    return x @ a @ x + x @ x / 2


def replicator(a, x, steps):
    return clique.replicator(clique.regularized(a), x, steps)


@pytest.mark.parametrize("seed", range(10))
def test_brute_force_equals_networkx(seed):
    g = nx.gnp_random_graph(5 + seed, 0.1 * (seed + 1), seed)
    a = nx.to_numpy_array(g)
    assert clique.checked_size(a, clique.brute_force(a)) == max(map(len, nx.find_cliques(g)))


def test_brute_force_keeps_its_cap_and_answers_are_checked():
    with pytest.raises(ValueError, match="22 nodes"):
        clique.brute_force(np.zeros((23, 23)))
    with pytest.raises(RuntimeError, match="not a clique"):
        clique.checked_size(PATH, [0, 1])


def test_the_path_by_hand():
    points = np.array([[0.5, 0, 0.5], [0.25, 0.25, 0.5]])
    assert [x @ clique.regularized(PATH) @ x for x in points] == [0.75, 0.6875]
    assert replicator(PATH, np.ones(3) / 3, 1000) == pytest.approx([0.2, 0.2, 0.6])
    nudged = replicator(PATH, clique.nudged(np.ones(3), 0), 1000)
    assert sorted(nudged) == pytest.approx([0, 0.5, 0.5], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_objective_never_falls(seed):
    a, xs = clique.planted(40, 6, seed)[0], [np.random.default_rng(seed).dirichlet(np.ones(40))]
    for _ in range(100):
        xs.append(replicator(a, xs[-1], 1))
    assert np.diff([objective(a, x) for x in xs]).min() > -1e-12


@pytest.mark.parametrize(
    "g",
    [
        nx.empty_graph(1),
        nx.empty_graph(4),
        nx.path_graph(3),
        nx.petersen_graph(),
        nx.complete_multipartite_graph(3, 3, 3),
        nx.disjoint_union(nx.complete_graph(4), nx.complete_graph(4)),
        nx.les_miserables_graph(),
        nx.Graph([("a", 1), (1, (2, 3)), ((2, 3), "a"), ("a", "a"), ("a", 2.5)]),
        nx.MultiDiGraph([(0, 1), (0, 1), (2, 1), (0, 2), (3, 0)]),
        *(nx.gnp_random_graph(30, 0.5, seed) for seed in range(5)),
    ],
)
def test_find_clique_gives_a_maximal_clique(g):
    assert clique.find_clique(g) in [set(found) for found in nx.find_cliques(nx.Graph(g))]


def test_find_clique_on_no_nodes():
    assert clique.find_clique(nx.Graph()) == set()


def test_find_clique_is_usually_optimal_on_imdb(real_data):
    folder = real_data("IMDB-BINARY") / "IMDB-BINARY" / "raw"
    graphs = [g.a for g in datasets.read_collection(folder, "IMDB-BINARY", 50)]
    optimum = np.array([len(clique.exact(a.toarray())) for a in graphs])
    found = [len(clique.find_clique(nx.from_scipy_sparse_array(a))) for a in graphs]
    assert optimum.mean() == pytest.approx(10.48) and np.sum(optimum == found) >= 46


def test_the_batched_steps_equal_one_graph_at_a_time():
    graphs = [clique.planted(12, 4, 0)[0], clique.ego_network(0)]
    model = clique.Starter(averages=True)
    batch = clique.clique_batch(graphs)
    together = clique.objective_after(model, 3, batch)
    for a, start, found in zip(graphs, clique.learned_starts(model, batch), together):
        expected = list(nx.clustering(nx.from_numpy_array(a)).values())
        np.testing.assert_allclose(clique.node_features(a)[:, 1], expected)
        alone = objective(a, replicator(a, start, 3))
        assert (start.sum(), found.item()) == pytest.approx((1, alone), rel=1e-5)


def test_training_raises_the_objective_on_graphs_held_out():
    known, unseen = (
        clique.clique_batch([clique.ego_network(s + i) for i in range(30)]) for s in (0, 30)
    )
    before, after = (
        clique.objective_after(clique.train_starter(known, True, epochs, 0), 1, unseen).mean()
        for epochs in (1, 60)
    )
    assert after > before + 0.1


@pytest.mark.parametrize("averages", [True, False])
def test_each_design_against_dense_numpy(averages):
    a = clique.planted(12, 4, 0)[0]
    model = clique.Starter(averages)
    d = a.sum(axis=1)
    shares = np.array(list(nx.clustering(nx.from_numpy_array(a)).values()))
    h = np.c_[d / d.max(), shares, np.log(1 + d)]
    mix = (a + np.eye(12)) / np.sqrt(np.outer(d + 1, d + 1)) if averages else np.eye(12)
    w1, b1, w2, b2, w3, _ = (p.detach().numpy() for p in model.parameters())
    h = np.maximum(mix @ np.maximum(mix @ h @ w1.T + b1, 0) @ w2.T + b2, 0)
    mass = np.exp(h @ w3[0])
    (start,) = clique.learned_starts(model, clique.clique_batch([a]))
    assert start == pytest.approx(mass / mass.sum(), rel=1e-4)


def test_the_two_networks_begin_with_the_same_weights():
    batch = clique.clique_batch([PATH])
    gcn, mlp = (clique.train_starter(batch, averages, 0, seed=3) for averages in (1, 0))
    assert all(ours.equal(theirs) for ours, theirs in zip(gcn.parameters(), mlp.parameters()))


def test_the_peak_depends_on_the_start_and_a_tie_reaches_none():
    starts = np.array([[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.3, 0.3, 0.4]])
    ends = np.array([replicator(PATH, x, 1000) for x in starts])
    assert ends == pytest.approx(np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0.2, 0.2, 0.6]]))


def test_the_powers_find_the_largest_cliques_in_the_graphs_given():
    graphs = [clique.planted(30, 6, seed)[0] for seed in range(10)]
    sizes = dict.fromkeys(product(clique.POWERS, repeat=2), 0)
    for a, power in product(graphs, sizes):
        c = np.array(list(nx.clustering(nx.from_numpy_array(a)).values()))
        x = replicator(a, clique.nudged(a.sum(axis=1) ** power[0] * c ** power[1], 0), 5)
        sizes[power] += len(clique.decode(a.__getitem__, x))
    assert sizes[clique.best_powers(graphs)] == max(sizes.values()) > min(sizes.values())


@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_equals_one_written_with_sets(seed):
    g = nx.gnp_random_graph(25, 0.5, seed)
    for first in g:
        found, left = [first], set(g[first])
        while left:
            found.append(max(sorted(left), key=lambda v: len(left & set(g[v]))))  # noqa: B023
            left &= set(g[found[-1]])
        assert clique.greedy(nx.to_numpy_array(g), first) == found


def test_the_contest_and_its_figure_follow_each_start(study):
    graphs = [clique.planted(30, 6, seed)[0] for seed in range(12)]
    contest = clique.Contest(study, graphs, {"set": graphs})
    for power, key in enumerate(clique.LABELS):
        contest.enter_formula(key, lambda a, power=power: clique.product(a, power))
    for (power, key), steps in product(enumerate(clique.LABELS), [0, 1, 5, 100]):
        expected = []
        for a in graphs:
            g = nx.from_numpy_array(a)
            x = (a.sum(axis=1) * list(nx.clustering(g).values())) ** power
            x = replicator(a, clique.nudged(x, 1), steps)
            largest = max(map(len, nx.find_cliques(g)))
            expected.append(len(clique.decode(a.__getitem__, x)) == largest)
        assert study.scores[f"set/{key}/{steps}"][1].tolist() == expected
    contest.optima["set"][0] += 1
    contest.enter_greedy()
    assert study.scores["set/greedy"][0].tolist() == [0] + [1] * 11
    ax = clique.contest_figure(study, ["set", "set"]).axes[0]
    lines = ax.containers
    assert ax.lines[-1].get_ydata() == pytest.approx([100 * 11 / 12] * 2)
    for line, key in zip(lines, clique.LABELS, strict=True):
        expected = [100 * study.mean(f"set/{key}/{steps}") for steps in (0, 1, 5, 100)]
        assert list(line[0].get_ydata()) == pytest.approx(expected)


@pytest.fixture
def imdb_contest(real_data, study):
    folder = real_data("IMDB-BINARY") / "IMDB-BINARY" / "raw"
    examples = datasets.read_collection(folder, "IMDB-BINARY")
    graphs = clique.distinct([example.a.toarray().astype(float) for example in examples])
    study.args.quick = False
    study.seeds = 1
    return clique.Contest(study, graphs[:268], {"imdb": graphs[268:]})


def test_on_imdb_the_gcn_scores_higher_and_a_tuned_product_matches_the_mlp(imdb_contest, study):
    imdb_contest.enter_network("mlp", averages=False)
    imdb_contest.enter_network("gcn", averages=True)
    imdb_contest.enter_formula("tuned", lambda a: clique.product(a, (4, 8)))
    assert clique.stand_in(study, "imdb") and clique.gain(study, "imdb", "mlp", "tuned").level


def test_restarts_explain_greedy_searchs_lead_on_the_real_sets(real_data, study):
    def size(a, x):
        return len(clique.decode(a.__getitem__, replicator(a, clique.nudged(x, 0), clique.STEPS)))

    study.args.quick = False
    study.args.data_dir = real_data("IMDB-BINARY")
    real_data("COLLAB")
    training, sets = clique.gather(study)
    gcn = clique.train_starter(clique.clique_batch(training), True, 100, seed=0)
    for graphs in (sets["IMDB-BINARY"], sets["COLLAB"]):
        solved = []
        for a, x in zip(graphs, clique.learned_starts(gcn, clique.clique_batch(graphs))):
            restarts = a + np.eye(len(a))
            restarted = [max(size(a, start * near) for near in restarts) for start in (x, 1)]
            from_the_hub = len(clique.greedy(a, a.sum(axis=1).argmax()))
            solved.append(np.equal([from_the_hub, size(a, x), *restarted], len(clique.exact(a))))
        greedy_once, gcn_once, *everywhere = np.mean(solved, axis=0)
        assert greedy_once <= gcn_once < 0.97 and min(everywhere) > 0.99


def test_copies_of_a_graph_are_dropped():
    assert len(clique.distinct([PATH, PATH[::-1, ::-1], 1 - np.eye(3)])) == 2
