import numpy as np
import pytest
import torch
from scipy import stats

from recognizers.keel.amplitudes import Compression, ripple
from recognizers.keel.centring import centred, needs_centring
from recognizers.keel.network import SectorHead
from recognizers.keel.variation import Variation, faded, noisy, resampled, stretch_between
from recognizers.keel.weighing import best_weight


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def ships(count=60, cells=128):
    """Rayleigh clutter, with three scatterers whose places tell the class."""
    labels = torch.arange(count) % 3
    profiles = torch.randn(2, count, 1, cells).norm(dim=0)
    for row, label in enumerate(labels.tolist()):
        profiles[row, 0, [55 - 4 * label, 64, 72 + 3 * label]] += 20 + 10 * torch.rand(3)
    return profiles, labels


def test_a_turn_moves_scatterers_as_their_projection_does():
    profile = torch.zeros(1, 1, 401)
    profile[0, 0, 200 + round(180 * np.cos(np.radians(30)))] = 1
    scale = stretch_between(torch.tensor([[[30.0]]]), torch.tensor([[[45.0]]]))
    moved = resampled(profile.expand(1, 1, -1).cummax(-1).values, scale, torch.zeros(1, 1, 1))
    edge = 200 + int(moved[0, 0, 200:].argmax())
    assert edge == pytest.approx(200 + 180 * np.cos(np.radians(45)), abs=2)


def test_an_unknown_azimuth_stretches_nothing():
    unknown = torch.tensor([np.nan])
    assert stretch_between(unknown, unknown).item() == 1


def test_a_shift_is_a_roll():
    profiles, _ = ships(4)
    ones = torch.ones(4, 1, 1)
    assert torch.equal(resampled(profiles, ones, 5 * ones), profiles.roll(5, dims=-1))


def test_noise_on_a_steady_echo_is_rician():
    values = noisy(torch.full((50, 1, 200), 2.0), torch.tensor(0.5)).flatten().numpy()
    assert stats.kstest(values, stats.rice(2 / 0.5, scale=0.5).cdf).pvalue > 0.01


def test_fading_leaves_the_floor_alone():
    profiles, _ = ships()
    floor = profiles.median(dim=-1, keepdim=True).values
    changed = faded(profiles, floor, torch.full((60, 1, 1), 0.5)) != profiles
    assert not changed[profiles <= floor].any()
    assert changed[profiles > 10].all()


def test_only_the_given_share_is_varied():
    profiles, _ = ships(400)
    azimuths = torch.rand(400) * 360
    varied, turned = Variation(0.25, 6, 0.02, 1, 0.3, 1)(profiles, azimuths)
    changed = (varied != profiles).flatten(1).any(dim=1)
    assert torch.equal(changed, turned != azimuths)
    assert changed.float().mean().item() == pytest.approx(0.25, abs=0.06)


def test_linear_profiles_keep_their_scale():
    compression = Compression()
    compression.adapt(ships()[0])
    assert compression.power.item() == 1


def test_flat_scales_all_give_the_same_views():
    profiles, _ = ships()
    views = []
    for power in (0.01, 0.1):
        compression = Compression()
        compression.adapt(profiles**power)
        views.append(compression(compression.linear(7 * profiles**power)))
    torch.testing.assert_close(*views, atol=5e-3, rtol=5e-3)


def test_silent_and_constant_channels_give_finite_views():
    profiles = torch.stack([torch.zeros(5, 32), torch.ones(5, 32)], dim=1)
    compression = Compression()
    compression.adapt(profiles)
    assert compression(compression.linear(profiles)).isfinite().all()


def test_the_ripple_peaks_at_the_distance_between_two_scatterers():
    sweep = 1 + 0.3 * torch.exp(-2j * torch.pi * 17 * torch.arange(128) / 128)
    spectrum = ripple(20 * sweep.abs().log10()[None, None])[0, 0]
    assert sorted(spectrum.topk(2).indices.tolist()) == [64 - 17, 64 + 17]


def test_centring_undoes_any_roll():
    profiles, _ = ships()
    for cells in (1, 40, 64, 127):
        assert torch.equal(centred(profiles.roll(cells, dims=-1)), centred(profiles))


def test_only_unaligned_sets_need_centring():
    profiles, labels = ships()
    rolled = torch.stack([one.roll(int(torch.randint(128, ())), dims=-1) for one in profiles])
    assert needs_centring(rolled, labels)
    assert not needs_centring(profiles, labels)


def test_sectors_sum_to_classes_and_unknown_aspects_teach_the_class_alone():
    head, embedding, labels = SectorHead(3, 4, 0.2), torch.randn(6, 256), torch.arange(6) % 3
    joint = head.linear(embedding).softmax(dim=1).view(6, 3, 4)
    torch.testing.assert_close(head(embedding).exp(), joint.sum(dim=2))
    plain = torch.nn.functional.cross_entropy(head(embedding), labels, label_smoothing=0.2)
    torch.testing.assert_close(head.loss(embedding, labels, torch.full((6,), np.nan)), plain)
    port, starboard = (head.loss(embedding, labels, torch.full((6,), a)) for a in (40.0, 320.0))
    assert port == starboard > plain


@pytest.mark.parametrize(("mended", "kept"), [(4, False), (40, True)])
def test_further_evidence_must_mend_more_than_chance_would(mended, kept):
    labels = torch.zeros(200, dtype=torch.long)
    own = torch.tensor([[1.0, 0.0]]).repeat(200, 1)
    matched = 10 * own.clone()
    own[:mended] = own[:mended].flip(1)
    assert bool(best_weight(own, matched, labels, [0.5, 1], 3)) is kept
