"""First-order edge diffraction by the physical theory of diffraction (PTD).

A wedge's exact surface current less the physical-optics one is the fringe current. Integrated
across each face, along the diffracted ray that grazes it, it becomes a line current on the edge
that is finite in every direction: Ufimtsev's elementary edge waves, or Michaeli's equivalent
currents of 1986. The form here is bistatic, as the paths by way of the sea need.
"""

import math

from emdata.scattering.compiling import Record, entry, inline, inner
from emdata.scattering.echoes import Matrix, add_line, fade_in, has_room
from emdata.scattering.frames import GRAZING
from emdata.scattering.scene import Geometry
from emdata.scattering.vectors import Vector, cross, dot, load, minus, moved, scaled
from emdata.scattering.workspace import Workspace

_FADE = math.radians(2.0)
"""A trailing edge's echo fades as the wave comes to graze its face within this angle.

First-order theory has no single limit there, while the true echo of a sheet falls to zero.
"""

_NUDGE = 1e-4
"""Radians kept between an angle and a point where the coefficients are 0/0 or ∞ − ∞."""


@entry
def diffract(
    geometry: Geometry,
    work: Workspace,
    route: int,
    lit: tuple[int, int],
    seen: tuple[int, int],
) -> None:
    """Add the echoes of the edges, where a route's ranges of lit and of seen spans overlap."""
    state, spans = work.state[0], work.spans
    sender, receiver = work.beams[route // 2], work.beams[route % 2]
    both = moved(load(sender.direction), load(receiver.direction), 1.0)
    monostatic = route // 2 == route % 2
    current, partner, matrix = -1, seen[0], (0.0, 0.0, 0.0, 0.0)
    for i in range(lit[0], lit[1]):
        span = spans[i]
        wedge = geometry.wedges[span.wedge]
        base, run = dot(both, load(wedge.start)), dot(both, load(wedge.tangent)) * wedge.length
        while partner < seen[1] and spans[partner].wedge < span.wedge:
            partner += 1
        for j in range(i if monostatic else partner, i + 1 if monostatic else seen[1]):
            if spans[j].wedge != span.wedge:
                break
            low, high = max(span.low, spans[j].low), min(span.high, spans[j].high)
            if low >= high or not has_room(state, work.echoes):
                continue
            if current != span.wedge:
                current, matrix = span.wedge, _coefficients(wedge, sender, receiver)
            weight = span.weight * (1.0 if monostatic else spans[j].weight)
            paths, size = (base + low * run, base + high * run), (high - low) * wedge.length
            add_line(state, work.echoes, paths, weight * size, matrix, route)


@inline
def _coefficients(wedge: Record, sender: Record, receiver: Record) -> Matrix:
    """√π times s for a metre of edge that is all in phase."""
    tangent, face, incident = load(wedge.tangent), load(wedge.face), load(sender.direction)
    scattered = scaled(load(receiver.direction), -1.0)
    # The angle from the first face to the sender, cut in the middle of the metal.
    angle = math.atan2(-dot(incident, cross(tangent, face)), -dot(incident, face))
    if angle < wedge.opening / 2 - math.pi:
        angle += math.tau
    above_face = min(angle, wedge.opening - angle)
    if above_face <= 0.0:
        return 0.0, 0.0, 0.0, 0.0
    fade = fade_in(above_face / _FADE)
    n = wedge.opening / math.pi
    soft, hard = _fringe_current(tangent, face, incident, scattered, angle, n)
    # The other face's frame is right-handed with the tangent reversed, which also turns the
    # signs of E and H along it.
    other_soft, other_hard = _fringe_current(
        scaled(tangent, -1.0), load(wedge.other_face), incident, scattered, wedge.opening - angle, n
    )
    soft, hard = moved(soft, other_soft, -1.0), moved(hard, other_hard, -1.0)
    # A wave sent as H has its magnetic field along v, and one sent as V along −h.
    h_along, v_along = dot(load(sender.h), tangent), dot(load(sender.v), tangent)
    from_h = moved(scaled(soft, h_along), hard, v_along)
    from_v = moved(scaled(soft, v_along), hard, -h_along)
    h, v = scaled(load(receiver.h), fade), scaled(load(receiver.v), fade)
    return dot(h, from_h), dot(h, from_v), dot(v, from_h), dot(v, from_v)


@inner
def _fringe_current(
    tangent: Vector, face: Vector, incident: Vector, scattered: Vector, angle: float, n: float
) -> tuple[Vector, Vector]:
    """One face's line current over 2j/k, for unit E and for unit ηH along the tangent.

    The wave arrives `angle` above the face, and the air round the wedge fills n·π. The part along
    the scattered direction, which does not radiate, is arbitrary.
    """
    cos_beta = dot(incident, tangent)
    sin_beta_2 = 1.0 - cos_beta * cos_beta
    sin_beta = math.sqrt(sin_beta_2)
    # From the scattered direction to the grazing ray. The current grows as this shrinks.
    apart = minus(moved(scaled(face, sin_beta), tangent, cos_beta), scattered)
    mu = 1.0 - dot(apart, apart) / (2 * sin_beta_2)
    # With cos σ = −μ. Far from the diffraction cone σ is imaginary, and all else stays real.
    if mu >= -1.0:
        sigma = min(max(math.acos(-mu), _NUDGE), math.pi - _NUDGE)
        if abs(sigma - angle) < _NUDGE:
            sigma = angle + (_NUDGE if angle < 1.0 else -_NUDGE)
        mu = -math.cos(sigma)
        cos_part, sin_ratio = math.cos(sigma / n), math.sin(sigma / n) / math.sin(sigma)
    else:
        mu = min(mu, -1.0 - _NUDGE**2)
        sinh = math.sqrt(mu * mu - 1.0)
        growth = (sinh - mu) ** (1.0 / n)
        cos_part, sin_ratio = (growth + 1.0 / growth) / 2, (growth - 1.0 / growth) / 2 / sinh
    exact = 1.0 / (n * (math.cos(angle / n) - cos_part))
    soft, hard, at_edge = exact * math.sin(angle / n), exact * sin_ratio, 1.0 / n
    # A lit face has a physical-optics current to take away.
    if (math.pi - angle) * sin_beta > GRAZING:
        optics = 1.0 / (math.cos(angle) + mu)
        soft, hard, at_edge = soft - optics * math.sin(angle), hard - optics, at_edge - 1.0
    from_hard = moved(scaled(apart, hard), tangent, cos_beta * ((mu - 1.0) * hard - at_edge))
    return scaled(tangent, soft / sin_beta_2), scaled(from_hard, 1.0 / sin_beta_2)
