import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.manifold import Isomap
from sklearn.neighbors import KNeighborsClassifier

import emdata
from emdata.torch import Dataset
from tests.recognition.figures.small import caption, legend
from tests.recognition.ships import fleet


def points(axes):
    return np.concatenate([collection.get_offsets() for collection in axes.collections])


def profiles(cube):
    data = Dataset(cube, "test", snr=0)
    return np.stack([inputs["hrrp"][0] for inputs, _ in data]).astype(float), data.identities()


def test_isomap_shows_the_test_inputs_and_what_enters_the_head(probe, noisy, store):
    figure = emdata.figure("isomap", probe.checkpoint, store=store)
    x, _ = profiles(noisy)
    assert [axes.get_title() for axes in figure.axes] == ["Input: hrrp", "own-Probe"]
    for axes, values in zip(figure.axes, (x, 10 * x[:, 8:24:2]), strict=True):
        expected = Isomap(n_neighbors=10).fit_transform(values)
        np.testing.assert_allclose(pdist(points(axes)), pdist(expected), atol=1e-3)
    assert legend(figure) == probe.checkpoint.classes


def test_tsne_draws_evenly_by_the_seed_and_keeps_classes_apart(probe):
    first, again, other = (
        emdata.figure("tsne", probe.checkpoint, fleet(), samples=30, seed=seed)
        for seed in (0, 0, 2**40)
    )
    assert [len(own.get_offsets()) for own in first.axes[0].collections] == [10, 10, 10]
    found, truth = points(first.axes[0]), np.repeat([0, 1, 2], 10)
    assert np.array_equal(found, points(again.axes[0]))
    assert not np.allclose(found, points(other.axes[0]))
    assert KNeighborsClassifier(5).fit(found, truth).score(found, truth) == 1
    assert "30 samples, no look seen" in caption(first)


def test_isomap_joins_classes_that_lie_apart_and_shows_shared_inputs_once(probe):
    chosen = probe.checkpoint.classes[::2]
    figure = emdata.figure("isomap", [probe.checkpoint] * 2, fleet(), classes=chosen)
    assert len(figure.axes) == 3
    assert legend(figure) == chosen
    assert np.isfinite(points(figure.axes[0])).all()


def test_too_few_samples_are_refused(probe, noisy):
    with pytest.raises(emdata.EmdataError, match="needs 10 samples, and only 6"):
        emdata.figure("tsne", probe.checkpoint, noisy.isel(angle=[0]), part="all", snr=0)


def test_each_row_of_features_belongs_to_its_held_out_sample(probe, noisy, store):
    figure = emdata.figure("features", probe.checkpoint, store=store)
    x, who = profiles(noisy)
    rows = np.reshape(np.array(figure.axes[:15], object), (3, 5))
    assert [axes.get_title() for axes in rows[0, 1:]] == [f"times {n}" for n in (1, 3, 5, 7)]
    for name, row in zip(probe.checkpoint.classes, rows, strict=True):
        profile = row[0].lines[0].get_ydata()
        (at,) = np.flatnonzero(np.isclose(x, profile).all(axis=1))
        assert who["label"][at] == name
        facts = f"{name}\n{who['polarization'][at]}, θ 90°, φ {who['phi'][at]:g}°"
        assert row[0].get_ylabel().startswith(facts)
        np.testing.assert_allclose(row[2].images[0].get_array(), 3 * profile.reshape(4, 8))
    assert len({axes.images[0].get_clim() for axes in rows[:, 1]}) == 1


def test_attention_has_queries_down_and_keys_across(probe, store):
    name = probe.checkpoint.classes[1]
    figure = emdata.figure("attention", probe.checkpoint, store=store, classes=name, layers="own")
    profile, weights, _ = figure.axes
    powers = np.exp(profile.lines[0].get_ydata().reshape(2, 16))
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(weights.images[0].get_array(), expected, rtol=1e-5)
    assert (weights.get_ylabel(), weights.get_xlabel()) == ("Query", "Key")
    assert "1 of the 3 classes" in caption(figure)


@pytest.mark.parametrize(
    ("model", "options", "kinds"),
    [
        ("resnet", {}, ["features"]),
        ("light-transformer", {"window": 8, "stride": 4, "depth": 1}, ["attention", "isomap"]),
        ("dual-path", {}, ["attention", "fusion"]),
    ],
)
def test_bundled_models_have_their_figures(model, options, kinds, tmp_path):
    cube = emdata.split(fleet().isel(polarization=[0]))
    run = emdata.train(cube, model=model, options=options, epochs=1, out=tmp_path / "run")
    for kind in kinds:
        figure = emdata.figure(kind, run.path, cube)
        assert any(axes.images or axes.lines or axes.collections for axes in figure.axes)
        assert "Aspect split" in caption(figure)
