"""Builds emulator.json, and the CAMB spectra that the tests hold it to.

    micromamba create -n camb -c conda-forge camb numpy
    micromamba run -n camb python examples/cmb/sky/build_emulator.py

log(C_l / A_s) is interpolated by Chebyshev polynomials in omega_b, log omega_cdm and A_s, and
the coefficients are compressed along l by a truncated SVD. CAMB's results are kept in runs/camb,
so an interrupted build carries on where it stopped.
"""

import hashlib
import itertools
import json
from pathlib import Path

import camb
import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
L_MIN, L_MAX = 2, 2500
SETTINGS = dict(
    H0=67.556, ns=0.9619, tau=0.0925, YHe=0.246, omk=0, pivot_scalar=0.05,
    nnu=3.046, mnu=0, num_massive_neutrinos=0, lmax=2700, lens_potential_accuracy=1,
)
# omega_cdm moves the acoustic peaks the furthest, so it takes the most nodes.
AXES = [
    dict(name="omegaB", low=0.019, high=0.031, log=False, nodes=6),
    dict(name="omegaCdm", low=0.06, high=0.22, log=True, nodes=13),
    dict(name="aS", low=1.01e-9, high=4.01e-9, log=False, nodes=4),
]
COMPRESSION_TOLERANCE = 6e-4  # in log C_l, at every node and l
RANDOM_REFERENCES = 8


def parameters(omega_b, omega_cdm, a_s):
    return camb.set_params(ombh2=omega_b, omch2=omega_cdm, As=a_s, **SETTINGS)


def lensed_tt(results):
    return results.get_lensed_scalar_cls(L_MAX, CMB_unit="muK", raw_cl=True)[L_MIN:, 0]


def direct_run(omega_b, omega_cdm, a_s):
    return lensed_tt(camb.get_results(parameters(omega_b, omega_cdm, a_s)))


def amplitude_sweep(omega_b, omega_cdm, amplitudes):
    """One spectrum per amplitude, from one set of sources.

    Keeping only the time sources makes CAMB redo the non-linear lensing correction for each
    amplitude, so each spectrum equals that of a direct run.
    """
    params = parameters(omega_b, omega_cdm, amplitudes[0])
    results = camb.get_transfer_functions(params, only_time_sources=True)
    spectra = []
    for a_s in amplitudes:
        params.InitPower.As = a_s
        results.power_spectra_from_transfer(params.InitPower)
        spectra.append(lensed_tt(results))
    return np.array(spectra)


def cached(run, *args):
    key = json.dumps([run.__name__, camb.__version__, SETTINGS, args])
    path = ROOT / "runs" / "camb" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        print(run.__name__, *args[:2], flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), run(*args))
        path.with_suffix(".part.npy").rename(path)
    return np.load(path)


def nodes(axis):
    """Chebyshev nodes of the first kind. None is on the box's surface, so corners are a fair test."""
    spaced = np.geomspace if axis["log"] else np.linspace
    low, middle, _ = spaced(axis["low"], axis["high"], 3)
    x = chebpts1(axis["nodes"])
    return (middle * (middle / low) ** x if axis["log"] else middle + (middle - low) * x).tolist()


def compress(table):
    """The fewest rows `basis` for which `table` is `weights @ basis` within the tolerance."""
    u, s, vt = np.linalg.svd(table, full_matrices=False)
    for rank in range(1, len(s) + 1):
        # Scaled so that rounding either factor to a fixed number of decimals costs the same.
        scale = np.abs(u[:, :rank]).max(axis=0)
        weights, basis = u[:, :rank] / scale, (s[:rank] * scale)[:, None] * vt[:rank]
        if np.abs(weights @ basis - table).max() < COMPRESSION_TOLERANCE:
            break
    return weights, basis


def provenance():
    return dict(
        script="examples/cmb/sky/build_emulator.py",
        camb=camb.__version__,
        numpy=np.__version__,
        credit="CAMB, by Antony Lewis and Anthony Challinor (https://camb.info)",
        spectrum="lensed TT C_l in muK^2",
        settings=SETTINGS,
    )


def build_emulator():
    omega_b, omega_cdm, a_s = map(nodes, AXES)
    spectra = np.array([[cached(amplitude_sweep, b, c, a_s) for c in omega_cdm] for b in omega_b])
    direct = cached(direct_run, omega_b[0], omega_cdm[-1], a_s[-1])
    np.testing.assert_allclose(spectra[0, -1, -1], direct, rtol=1e-6)

    table = np.log(spectra / np.array(a_s)[:, None]).reshape(-1, L_MAX - L_MIN + 1)
    mean = table.mean(axis=0)
    weights, basis = compress(table - mean)
    b, c, a = (chebvander(chebpts1(axis["nodes"]), axis["nodes"] - 1) for axis in AXES)
    coefficients = np.linalg.solve(np.kron(np.kron(b, c), a), weights)
    return dict(
        version=1,
        provenance=provenance(),
        lMin=L_MIN,
        axes=AXES,
        mean=mean.round(6).tolist(),
        coefficients=coefficients.T.round(7).tolist(),
        basis=basis.round(6).tolist(),
    )


def build_references():
    """Direct runs at the box's corners and at random points inside it."""
    low, high = ([axis[end] for axis in AXES] for end in ("low", "high"))
    inside = np.random.default_rng(0).uniform(low, high, (RANDOM_REFERENCES, len(AXES)))
    points = [*itertools.product(*zip(low, high)), *(rounded(point, 4) for point in inside)]
    names = [axis["name"] for axis in AXES]
    spectra = [
        dict(cosmology=dict(zip(names, point)), cl=rounded(cached(direct_run, *point), 5))
        for point in points
    ]
    return dict(provenance=provenance(), lMin=L_MIN, spectra=spectra)


def rounded(values, digits):
    return [float(f"{value:.{digits}g}") for value in values]


def write(path, content):
    path.write_text(json.dumps(content, separators=(",", ":")) + "\n")
    print(f"{path.relative_to(ROOT)}: {path.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    write(HERE / "emulator.json", build_emulator())
    write(ROOT / "test" / "cmb" / "camb-spectra.json", build_references())
