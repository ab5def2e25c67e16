"""Checks eagerd's factors of a matrix by what they must give, since other factors are as good."""

import numpy as np
from values import C128, Array

from tests.fuzz.compare import tolerance
from tests.fuzz.dice import convert
from tests.fuzz.difference import Difference


def _adjoint(matrix: Array) -> Array:
    return matrix.conj().swapaxes(-1, -2)


def _orthonormal(vectors: Array) -> tuple[Array, Array]:
    return _adjoint(vectors) @ vectors, np.eye(vectors.shape[-1])


def _sorted_parts(values: Array) -> Array:
    return np.asarray(np.sort(values.real) + 1j * np.sort(values.imag))


def _equations(
    d: Difference, a: Array, ours: list[Array], theirs: list[Array]
) -> list[tuple[Array, Array]]:
    """Pairs that must be equal."""
    match d.step.op:
        case "Qr":
            q, r = ours
            return [(q @ r, a), _orthonormal(q), (r, np.triu(r))]
        case "Lu":
            packed, order = ours
            lower = np.tril(packed, -1) + np.eye(a.shape[-1])
            return [
                (
                    lower @ np.triu(packed),
                    np.take_along_axis(a, order.real.astype(int)[..., None], -2),
                )
            ]
        case "Svd" if d.attr("compute_uv"):
            s, u, v = ours
            product = u[..., : s.shape[-1]] * s[..., None, :] @ _adjoint(v[..., : s.shape[-1]])
            return [(s, theirs[0]), (product, a), _orthonormal(u), _orthonormal(v)]
        case "SelfAdjointEigV2" if d.attr("compute_v"):
            e, v = ours
            below = np.tril(a, -1)
            hermitian = below + _adjoint(below) + a.real * np.eye(a.shape[-1])
            return [(e, theirs[0]), (hermitian @ v, v * e[..., None, :]), _orthonormal(v)]
        case "Eig" if d.attr("compute_v"):
            e, v = ours
            lengths = np.linalg.norm(v, axis=-2)
            traces = e.sum(-1), np.trace(a, axis1=-2, axis2=-1)
            return [(a @ v, v * e[..., None, :]), (lengths, np.ones(lengths.shape)), traces]
        case "Eig":
            return [(_sorted_parts(ours[0]), _sorted_parts(theirs[0]))]
        case _:
            return [(ours[0], theirs[0])]


def has_other_factors(d: Difference) -> bool:
    """Each equation holds within the tolerance times the order of the matrix."""
    if d.wrong is None:
        return False
    matrix = d.inputs[0]
    ours, theirs = (
        [convert(r.value, C128) for r in outcome.results if r.value is not None]
        for outcome in (d.ours, d.theirs)
    )
    allowed = tolerance(matrix.dtype) * max(matrix.shape[-2:])
    return all(
        abs(left - right).max(initial=0)
        <= allowed * max(abs(right).max(initial=0), abs(left).max(initial=0))
        for left, right in _equations(d, convert(matrix, C128), ours, theirs)
    )
