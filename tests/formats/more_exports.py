"""The point scatterers of `exports`, in the other layouts. Nothing here uses emdata."""

import cmath
import io
import math

import h5py
import numpy as np
import scipy.io

from tests.formats.exports import ANGLES, GIGAHERTZ, C, amplitude

ROOT = math.sqrt(4 * math.pi)
PHIS = (0.0, 30.0, 60.0)


def samples(ship="tug", channel="VV", gigahertz=GIGAHERTZ, angles=ANGLES):
    return [
        (f, t, p, amplitude(ship, channel, f * 1e9, t, p)) for f in gigahertz for t, p in angles
    ]


def table_text(head="f[GHz],theta,phi,Re(VV),Im(VV)", row=None, **which):
    row = row or (lambda f, t, p, s: f"{f},{t},{p},{s.real:.6e},{s.imag:.6e}")
    return "\n".join([*filter(None, [head]), *(row(*each) for each in samples(**which))]) + "\n"


def matrix(channel="VV", ship="tug"):
    """(frequency, azimuth) at θ = 90°."""
    return np.array([[amplitude(ship, channel, f * 1e9, 90, p) for p in PHIS] for f in GIGAHERTZ])


def unit_vectors(theta, phi):
    t, p = math.radians(theta), math.radians(phi)
    radial = np.array([math.sin(t) * math.cos(p), math.sin(t) * math.sin(p), math.cos(t)])
    around = np.array([-math.sin(p), math.cos(p), 0])
    return radial, np.cross(around, radial), around


def far_field(f, theta, phi, incident="V", volts=1.0):
    """rE along θ and φ."""
    return [amplitude("tug", r + incident, f * 1e9, theta, phi) * volts / ROOT for r in "VH"]


def field_table(basis, f=3.0, metres=None):
    """A CST field table. Ludwig 2's unit vectors are found by moving along its angles."""
    order = {"Azimu/Eleva": [0, 1, 2], "Alpha/Epsil": [1, 0, 2]}.get(basis)

    def ludwig(a, b):
        return np.array([math.cos(a) * math.sin(b), math.sin(a), math.cos(a) * math.cos(b)])[order]

    names = {"Azimu/Eleva": ("Elev.", "Azim."), "Alpha/Epsil": ("Alpha", "Epsi.")}
    one, two = names.get(basis, ("Theta", "Phi  "))
    quantity, unit = ("E", "V/m") if metres else ("V", "V")
    text = f"{one} [deg.]  {two} [deg.]  Abs({quantity}   )[{unit}]"
    text += "".join(f"  Abs({c})[{unit} ]  Phase({c})[deg.]" for c in basis.split("/"))
    text += "  Ax.Ratio[  ]\n" + "-" * 99 + "\n"
    for first, second in ((a, b) for b in (20, 70, 130) for a in (25, 50)):
        theta, phi = first, second
        if order:
            a, b = math.radians(first), math.radians(second)
            x, y, z = here = np.array(ludwig(a, b))
            theta, phi = math.degrees(math.acos(z)), math.degrees(math.atan2(y, x))
        v, h = far_field(f, theta, phi)
        cos, sin = math.cos(math.radians(phi)), math.sin(math.radians(phi))
        parts = {
            "Horiz/Verti": (v * cos - h * sin, v * sin + h * cos),
            "Left/Right": ((v - 1j * h) / 2**0.5, (v + 1j * h) / 2**0.5),
        }.get(basis, (v, h))
        if order:
            vector = np.array([v, h]) @ unit_vectors(theta, phi)[1:]
            moves = [ludwig(a + 1e-7, b) - here, ludwig(a, b + 1e-7) - here]
            parts = [vector @ move / np.linalg.norm(move) for move in moves]
            parts = parts[::-1] if basis == "Azimu/Eleva" else parts
        if metres:
            parts = [e * cmath.exp(-2j * math.pi * f * 1e9 * metres / C) / metres for e in parts]
        text += f"{first:8.3f} {second:8.3f} {math.hypot(*map(abs, parts)):.3e}"
        text += "".join(f" {abs(e):.3e} {math.degrees(cmath.phase(e)) % 360:.3f}" for e in parts)
        text += " 1.000e+02\n"
    return text


def source_text(stimulated=0.0, volts=1.0):
    text = "// CST Farfield Source File\n\n// Version:\n3.0\n\n// Data Type\nFarfield\n\n"
    text += f"// #Frequencies\n{len(GIGAHERTZ)}\n\n// Position\n0.0 0.0 0.0\n\n"
    text += "// zAxis\n0.0 0.0 1.0\n\n// xAxis\n1.0 0.0 0.0\n\n// Power, Frequency\n"
    text += "".join(f"0.1\n0.1\n{stimulated}\n{f * 1e9:e}\n\n" for f in GIGAHERTZ)
    for f in GIGAHERTZ:
        text += "// >> Total #phi samples, total #theta samples\n3 2\n\n// >> Phi, Theta, ...\n"
        for theta, phi in ANGLES:
            parts = [x for e in far_field(f, theta, phi, volts=volts) for x in (e.real, e.imag)]
            text += f"{phi:8.3f} {theta:8.3f}" + "".join(f" {x:15.8e}" for x in parts) + "\n"
    return text


CURVE_PARTS = {
    "[Real Part]": lambda s: s.real,
    "[Imaginary Part]": lambda s: s.imag,
    "[Magnitude]": lambda s: 20 * math.log10(abs(s)),
    "[Phase in Degrees]": lambda s: math.degrees(cmath.phase(s)),
    "/abs,dB": lambda s: 20 * math.log10(abs(s)),
    "/arg,degrees": lambda s: math.degrees(cmath.phase(s)),
}


def curves_text(*parts, label="Monostatic RCS VV", phis=PHIS, factor=lambda f: 1):
    text = ""
    for part in parts:
        for run, phi in enumerate(phis, 1):
            if part.startswith("["):
                text += f"#Parameters = {{length=30; aspect={phi:g}}}\n"
                text += f'#"Frequency / GHz"\t"{label} ({run}) {part}"\n#' + "-" * 40 + "\n"
            else:
                text += f"        Frequency / GHz                {label}{part}\n" + "-" * 70 + "\n"
            for f in GIGAHERTZ:
                s = amplitude("tug", "VV", f * 1e9, 90, phi) * factor(f)
                text += f"{f:.6f}\t{CURVE_PARTS[part](s):.9e}\n"
    return text


def listing_text(incident="V", volts=1.0, gigahertz=GIGAHERTZ, angles=ANGLES, ship="tug"):
    """Feko's V wave points along −θ, and its H wave along +φ."""
    text = f"  FEKO.CSV  Version 2021\n  File:     {ship}\n\n"
    for f, theta, phi, wave in ((f, *a, w) for f in gigahertz for a in angles for w in incident):
        signed = volts * (-1 if wave == "V" else 1)
        vector = signed * unit_vectors(theta, phi)[1 + (wave == "H")]
        text += "\n   EXCITATION BY INCIDENT PLANE ELECTROMAGNETIC WAVE\n\n"
        text += f" Frequency in Hz:  FREQ = {f * 1e9:14.5E}\n"
        text += f" Direction of incidence:  THETA = {theta:7.2f}  PHI = {phi:7.2f}\n"
        for axis, e in zip("XYZ", vector, strict=True):
            angle = math.degrees(cmath.phase(e))
            text += f"      |E0{axis}| = {abs(e):12.5E}   ARG(E0{axis}) = {angle:8.2f}\n"
        text += "\n   VALUES OF THE SCATTERED ELECTRIC FIELD STRENGTH IN THE FAR FIELD in V\n\n"
        text += "   THETA  PHI  magn.  phase  magn.  phase  in m*m  axial r. angle  direction\n"
        field = far_field(f, theta, phi, wave, signed)
        text += f"{theta:8.2f}{phi:8.2f}"
        text += "".join(f"{abs(e):12.3E}{math.degrees(cmath.phase(e)):8.2f}" for e in field)
        rcs = sum(abs(e * ROOT / volts) ** 2 for e in field)
        text += f"{rcs:17.5E}   0.0014   179.97   LINEAR\n"
    return text + "\n Finished: 2024-01-01\n"


def wide_report(gigahertz=GIGAHERTZ):
    traces = [
        (f, p, part, r) for f in gigahertz for p in PHIS for part in ("re", "im") for r in "VH"
    ]
    names = {"V": "Theta", "H": "Phi"}
    text = '"IWaveTheta [deg]"'
    for f, p, part, r in traces:
        variation = f"Freq='{f * 1000:g}MHz' IWavePhi='{p:g}deg'"
        text += f',"{part}(ComplexMonostaticRCS{names[r]}) [] - {variation}"'
    for theta in (80, 90):
        values = [(amplitude("tug", r + "V", f * 1e9, theta, p), part) for f, p, part, r in traces]
        text += f"\n{theta}" + "".join(f",{s.real if k == 're' else s.imag:.6e}" for s, k in values)
    return text + "\n"


def openrcs_text():
    theta = np.arange(0.0, 90, 2)
    text = "RCS SIMULATOR RESULTS 2024\n\nSimulation Parameters:\n    Mode: Monostatic\n"
    text += "    Radar Frequency (GHz): 3.0\n    Incident wave polarization: TE-z\n\n"
    rcs = [
        [20 * math.log10(abs(amplitude("tug", c, 3e9, t, 0))) for t in theta] for c in ("VH", "HH")
    ]
    text += f"Theta (deg):\n{theta}\nRCS Theta (dBsm):\n{np.array(rcs[0])}\n"
    return text + f"Phi (deg):\n{0 * theta}\nRCS Phi (dBsm):\n{np.array(rcs[1])}\n"


def touchstone_text(phi=30.0, terms=("VV",), ship="tug", gigahertz=GIGAHERTZ):
    """`terms` are the channels in the order of a row, with None for one not measured."""
    text = "! turntable\n# MHz S RI R 50\n"
    for f in gigahertz:
        row = [amplitude(ship, c, f * 1e9, 90, phi) if c else 0j for c in terms]
        text += f"{f * 1000:.1f}" + "".join(f" {s.real:.6e} {s.imag:.6e}" for s in row) + "\n"
    return text


def saved(kind, **arrays):
    """The bytes of a container, written by its usual library."""
    stream = io.BytesIO()
    if kind in ("mat4", "mat5", "mat7"):
        scipy.io.savemat(
            stream, arrays, format="4" if kind == "mat4" else "5", do_compression=kind == "mat7"
        )
    elif kind == "npz":
        np.savez_compressed(stream, **arrays)
    elif kind == "npy":
        np.save(stream, *arrays.values())
    else:
        with h5py.File(stream, "w", userblock_size=512 * (kind == "mat73")) as file:
            for name, array in arrays.items():
                _store(file, name, array, kind == "mat73")
        if kind == "mat73":
            return b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]
    return stream.getvalue()


def _store(group, name, value, matlab):
    if isinstance(value, dict):
        for key, each in value.items():
            _store(group.require_group(name), key, each, matlab)
        return
    value = np.asarray(value)
    if matlab:
        value = np.atleast_2d(value).T
        if value.dtype.kind == "c":
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
    group[name] = value.astype("S") if value.dtype.kind == "U" else value
