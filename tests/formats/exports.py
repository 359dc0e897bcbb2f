"""Exports of point scatterers, printed as the solvers print them, without emdata's writer."""

import cmath
import json
import math

import h5py
import numpy as np

C = 299_792_458.0
GIGAHERTZ = (3.0, 3.01, 3.02, 3.03, 3.04)
ANGLES = tuple((theta, phi) for phi in (0.0, 30.0, 60.0) for theta in (80.0, 90.0))
CST_HEADINGS = (
    "Theta [deg.]  Phi   [deg.]  Abs(RCS )[{0}]   Abs(Theta)[{0}]  Phase(Theta)[deg.]  "
    "Abs(Phi  )[{0}]  Phase(Phi  )[deg.]  Ax.Ratio[dB    ]    \n" + "-" * 153 + "\n"
)


def amplitude(ship, channel, hertz, theta, phi):
    """One scatterer, whose strength and range differ with everything that a reader could mix up."""
    seed = sum(ship.encode()) % 17
    strength = {"HH": 2.0, "HV": 0.3, "VH": 0.5, "VV": 3.0}[channel] + seed / 10
    distance = 0.2 * seed + 2 * math.sin(math.radians(theta)) * math.cos(math.radians(phi - 10))
    return strength * cmath.exp(-4j * math.pi * hertz * distance / C)


def expected(cube, ship, model=None):
    """What `cube` must hold for `ship`: (polarization, angle, frequency)."""
    own = cube.sel(ship=ship)
    angles = list(zip(own.theta.values, own.phi.values, strict=True))
    return np.array(
        [
            [[amplitude(model or ship, p, f, *a) for f in cube.frequency.values] for a in angles]
            for p in cube.polarization.values
        ]
    )


def assert_right(cube, ship, model=None, rtol=2e-3):
    got = cube.scattering.sel(ship=ship).values
    np.testing.assert_allclose(got, expected(cube, ship, model), rtol=rtol)


def cst_text(ship="tug", incident="V", gigahertz=3.0, angles=ANGLES, linear=False):
    def level(power):
        return power if linear else 10 * math.log10(power)

    text = CST_HEADINGS.format("m^2" if linear else "dB(m^2)")
    lag = cmath.exp(-2j * math.pi * gigahertz * 1e9 / C)
    for theta, phi in angles:
        v, h = (amplitude(ship, r + incident, gigahertz * 1e9, theta, phi) * lag for r in "VH")
        text += f"{theta:8.3f}{phi:16.3f}{level(abs(v) ** 2 + abs(h) ** 2):21.3e}"
        for s in (v, h):
            text += f"{level(abs(s) ** 2):20.3e}{math.degrees(cmath.phase(s)) % 360:20.3f}"
        text += f"{40:20.3e}     \n"
    return text


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def cst_tree(
    root,
    ships=("tug",),
    pattern="{ship}/{pol}P/farfield (f={f:g}) [pw].txt",
    gigahertz=GIGAHERTZ,
    incident="HV",
    model=None,
    **table,
):
    for ship in ships:
        for pol in incident:
            for f in gigahertz:
                name = pattern.format(ship=ship, pol=pol, f=f, mhz=round(f * 1000, 6))
                put(root / name, cst_text(model or ship, pol, f, **table))
    return root


def feko_text(ship="tug", incident="V", gigahertz=GIGAHERTZ, angles=ANGLES, volts=1.0):
    # Feko's V wave points along −θ.
    scale = volts / math.sqrt(4 * math.pi) * (-1 if incident == "V" else 1)
    text = f"##File Type: Far field\n##File Format: 4\n##Source: {ship}\n** Exported by Feko\n\n"
    headings = "Theta Phi Re(Etheta) Im(Etheta) Re(Ephi) Im(Ephi) RCS(Theta) RCS(Phi) RCS(Total)"
    for f in gigahertz:
        for theta, phi in angles:
            v, h = (amplitude(ship, r + incident, f * 1e9, theta, phi) for r in "VH")
            fields = [part * scale for s in (v, h) for part in (s.real, s.imag)]
            row = [theta, phi, *fields, abs(v) ** 2, abs(h) ** 2, abs(v) ** 2 + abs(h) ** 2]
            text += (
                f"\n#Request Name: FarField1\n#Frequency:   {f * 1e9:.8E}\n"
                "#Coordinate System: Spherical\n#No. of Theta Samples: 1\n#No. of Phi Samples: 1\n"
                f"#Result Type: RCS\n#Incident Wave Direction: ({theta:17.8E},{phi:17.8E})\n"
                "#No. of Header Lines: 1\n#"
                + "".join(f'  "{name}"' for name in headings.split())
                + "\n"
                + "".join(f"{value:19.8E}" for value in row)
                + "\n"
            )
    return text


def hfss_pair(folder, ship="tug", channel="VV", column=None):
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / f"{channel}_data_{ship}.h5"
    dtype = [("index", "i8"), ("values_block_0", "c16", (1,))]
    dtype += [(name, "f8") for name in ("IWaveTheta", "IWavePhi", "Freq")]
    rows = [
        (0, [amplitude(ship, channel, f * 1e9, theta, phi)], theta, phi, f * 1000)
        for f in GIGAHERTZ[::-1]
        for theta, phi in ANGLES
    ]
    with h5py.File(table, "w") as file:
        data = file.create_dataset("df/table", data=np.array(rows, dtype))
        data.attrs["values_block_0_kind"] = np.bytes_(f"(lp0\nV{column or channel}\np1\na.")
    metadata = {"solution": ship, "monostatic_file": table.name, "frequency_units": "MHz"}
    return put(folder / f"{channel}_{ship}.json", json.dumps(metadata, indent=2)), table
