"""TU collections: parsing against PyG's reader, and downloads against a loopback mirror."""

import io
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from torch_geometric.io import read_tu_data

import cora_demo_stepwise as demo
from companions.common import datasets

TEXTS = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
}


@pytest.fixture
def files(mirror, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        for part, text in TEXTS.items():
            members.writestr(f"T/T_{part}.txt", text)
    mirror.files = {"T.zip": archive.getvalue()}
    return [tmp_path / "raw" / f"T_{part}.txt" for part in TEXTS]


def test_a_download_is_read_back(mirror, files):
    datasets.download("T", files, mirror.url, 5, print)
    first, second = datasets.read_collection(files[0].parent, "T")
    assert (first.label, second.label) == (1, 0)
    assert second.a.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    for damage in ("1, 2\n2, x\n", "1, 9\n"):
        files[0].write_text(damage)
        with pytest.raises(demo.UserError, match="damaged|do not agree"):
            datasets.read_collection(files[0].parent, "T")


@pytest.mark.parametrize("mode", ["sign-in page", "cut off", "stalled", "falls silent"])
def test_a_bad_reply_is_not_kept(mode, mirror, files, tmp_path):
    mirror.mode = mode
    with pytest.raises(demo.Unreachable, match="T.zip did not give it"):
        datasets.download("T", files, mirror.url, 0.5, print)
    assert list(tmp_path.iterdir()) == []


def test_proteins_equals_pygs_reading(real_data):
    folder = real_data("PROTEINS") / "PROTEINS" / "raw"
    ours, (theirs, slices, _) = (
        read(folder, "PROTEINS") for read in (datasets.read_collection, read_tu_data)
    )
    assert [g.label for g in ours] == theirs.y.tolist()
    np.testing.assert_array_equal(np.concatenate([g.x for g in ours])[:, 1:], theirs.x[:, -3:])
    assert np.diff(slices["edge_index"]).tolist() == [g.a.nnz for g in ours]
    edges = np.concatenate([sp.coo_array(g.a).nonzero() for g in ours], axis=1)
    np.testing.assert_array_equal(edges, theirs.edge_index)
