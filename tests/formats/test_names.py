import pytest

from emdata.formats.names import parse_name


@pytest.mark.parametrize(
    ("name", "frequency", "unit", "polarization", "rest"),
    [
        ("farfield (f=3.01) [pw].txt", 3.01, None, "", ""),
        ("farfield (f=3.01) [pw]", 3.01, None, "", ""),
        ("farfield_(f=3.01)_[pw].TXT", 3.01, None, "", ""),
        ("farfield_(f_=_9.5)_VP_[pw].txt", 9.5, None, "VP", ""),
        ("Farfield (F=3,01) [pw] - Copy (2).txt", 3.01, None, "", ""),
        ("farfield (f=3e+09) [1(1)].txt", 3e9, None, "", ""),
        ("(f = 9.5), theta = (0,180,0.1), phi = (0,270,90), HP (1) (Total) [pw].txt",
         9.5, None, "HP", ""),
        ("(f_=_9.5),_theta_=_(90,90,1),_phi_=_(-90,90,1),_VP_(1)_(Total)_[pw].txt",
         9.5, None, "VP", ""),
        ("tug 2_hp_3010MHz.txt", 3010, "MHz", "HP", "tug 2"),
        ("F100_VV_f3p01.txt", 3.01, None, "VV", "F100"),
        ("ship_10_f=3.txt", 3, None, "", "ship_10"),
        ("ship_10_3GHz.txt", 3, "GHz", "", "ship_10"),
        ("货船_pol=H_freq_3.5_az30.txt", 3.5, None, "H", "货船"),
        ("Mark V (f=3 GHz).txt", 3, "GHz", "", "Mark V"),
        ("shipshape.txt", None, None, "", "shipshape"),
    ],
)  # fmt: skip
def test_file_names(name, frequency, unit, polarization, rest):
    parsed = parse_name(name, True)
    assert (parsed.frequency and float(parsed.frequency), parsed.unit) == (frequency, unit)
    assert ("".join(parsed.polarizations), parsed.rest) == (polarization, rest)


@pytest.mark.parametrize(
    ("name", "angles"),
    [
        ("tug_az-7.5_el10_VV.s1p", {"phi": -7.5, "theta": 80}),
        ("tug-az-30-VV.s1p", {"phi": 30}),
        ("tug-az--30.s1p", {"phi": -30}),
        ("tug-30deg.s1p", {"phi": 30}),
        ("tug_-2p5deg.s1p", {"phi": -2.5}),
        ("theta = (80,90,1), phi=5.txt", {"phi": 5}),
        ("az10_az20.csv", {}),
        ("tug--30deg.s1p", {"phi": -30}),
        ("30degel5.s1p", {"phi": 30, "theta": 85}),
        ("tug_phi0-30.csv", {}),
        ("parrot30.csv", {}),
    ],
)
def test_angles_in_names(name, angles):
    assert dict(parse_name(name, True).angles) == angles


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("ship_10_3GHz.txt", "10_3"),
        ("tug_3010_5MHz.txt", "3010_5"),
        ("f=3_01.txt", "3_01"),
        ("az-2_5_VV.s1p", "2_5"),
        ("ship_2_300MHz.txt", ""),
        ("ship2_3GHz.txt", ""),
        ("az_30_3GHz.txt", ""),
        ("f=3_30deg.txt", ""),
    ],
)
def test_underscores_that_may_be_decimal_points(name, split):
    assert "".join(each.text for each in parse_name(name, True).splits) == split


@pytest.mark.parametrize("name", ["f100", "frigate (2)", "Type 45 [v2]", "tug_v1.2", "_old_"])
def test_a_folder_that_states_nothing_keeps_its_name(name):
    assert parse_name(name).rest == name
