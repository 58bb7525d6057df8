"""Checks `infer` on maps that are made without this repository's code.

    micromamba create -n camb -c conda-forge camb astropy ducc0
    micromamba run -n camb python examples/cmb/infer/check_with_camb.py [MAPS [CASE ...]]

For each case it prints the mean and the spread of (estimate - truth) / sigma for each parameter, that
mean at each cosmology, and the share of maps whose truth lies in the 68.3% and 95.5% ellipsoids.
"""

import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import camb
import ducc0
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

ROOT = Path(__file__).resolve().parents[3]
ARCMINUTE = np.pi / 10800
TRUTHS = [(0.0224, 0.12, 2.1e-9), (0.027, 0.17, 3.0e-9)]
CHI_SQUARE = [3.529, 8.050]  # 68.3% and 95.5%, in three dimensions
CASES = {
    "cut-out": {},
    "pixel-network": dict(model="pixels"),
    "small": dict(shape=(128, 128)),
    "oblong": dict(shape=(201, 333), file="big-endian"),
    "beam": dict(beam=1.4),
    "pixel": dict(pixel=5, file="fits"),
    "gnomonic": dict(file="fits", projection="TAN"),
    "tau": dict(tau=0.054),
    "noise": dict(noise=10),
    "periodic": dict(beam=1.4, margin=1),
    "planck": dict(beam=7.2, noise=33, pixel=3.4, tau=0.054, shape=(384, 384), file="fits"),
    "fine": dict(beam=1.4, noise=10, pixel=1.5, tau=0.054),
}


@cache
def spectrum(omega_b, omega_cdm, a_s, tau):
    params = camb.set_params(
        ombh2=omega_b, omch2=omega_cdm, As=a_s, tau=tau, H0=67.556, ns=0.9619, YHe=0.246,
        nnu=3.046, mnu=0, num_massive_neutrinos=0, lmax=3700, lens_potential_accuracy=1,
    )
    return camb.get_results(params).get_lensed_scalar_cls(3500, CMB_unit="muK", raw_cl=True)[:, 0]


def simulate(rng, cl, shape, pixel, beam, noise, margin):
    """A map cut from a periodic field `margin` times as wide."""
    size, step = margin * max(shape), pixel * ARCMINUTE
    ell = 2 * np.pi * np.hypot(np.fft.fftfreq(size, step)[:, None], np.fft.rfftfreq(size, step))
    power = np.interp(ell, np.arange(len(cl)), cl, right=0)
    power *= np.exp(-ell * (ell + 1) * (beam * ARCMINUTE) ** 2 / (8 * np.log(2)))
    field = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(size, size))) * np.sqrt(power) / step)
    return field[: shape[0], : shape[1]] + noise / pixel * rng.normal(size=shape)


def from_sphere(rng, cl, header, shape, count):
    """Maps that are projected from up to 40 separate places of one whole sky."""
    ell = np.concatenate([np.arange(m, len(cl)) for m in range(len(cl))])
    alm = rng.normal(size=len(ell)) + 1j * rng.normal(size=len(ell))
    alm[: len(cl)] = np.sqrt(2) * alm[: len(cl)].real
    places = []
    for i in range(count):
        wcs = WCS({**header, "CRVAL1": 36 * (i % 10), "CRVAL2": 30 * (i // 10) - 45})
        lon, lat = np.radians(wcs.pixel_to_world_values(*np.indices(shape)[::-1]))
        places.append(np.stack([np.pi / 2 - lat, lon % (2 * np.pi)], -1).reshape(-1, 2))
    values = ducc0.sht.synthesis_general(
        alm=(alm * np.sqrt(cl[ell] / 2))[None], spin=0, lmax=len(cl) - 1, loc=np.concatenate(places), epsilon=1e-6
    )
    return values.reshape(count, *shape)


def check(folder, count, shape=(256, 256), pixel=4.6875, beam=0, noise=0, tau=0.0925, margin=3, file="npy",
          model="bands", projection=None):
    rng = np.random.default_rng(0)
    truths = np.array([TRUTHS[i % len(TRUTHS)] for i in range(count)])
    header = dict(CDELT1=-pixel / 60, CDELT2=pixel / 60, BUNIT="K_CMB")
    if projection:
        header.update(CTYPE1=f"RA---{projection}", CTYPE2=f"DEC--{projection}")
        header.update(CRPIX1=(shape[1] + 1) / 2, CRPIX2=(shape[0] + 1) / 2)
        maps = np.empty((count, *shape))
        for i, t in enumerate(TRUTHS):
            own = maps[i :: len(TRUTHS)]
            own[:] = from_sphere(rng, spectrum(*t, tau), header, shape, len(own))
    else:
        maps = np.array([simulate(rng, spectrum(*t, tau), shape, pixel, beam, noise, margin) for t in truths])
    flags = ["--beam", beam, "--noise", noise, "--tau", tau, "--model", model]
    if file == "fits":
        path = folder / "maps.fits"
        fits.writeto(path, maps * 1e-6, fits.Header(header), overwrite=True)
    else:
        path = folder / "maps.npy"
        np.save(path, maps.astype(">f8" if file == "big-endian" else "f4"))
        flags += ["--pixel", pixel]
    command = ["npm", "run", "-s", "cmb", "--", "infer", path, "--json", *flags]
    result = json.loads(subprocess.run(map(str, command), cwd=ROOT, stdout=subprocess.PIPE).stdout)
    answered = np.array([warning is None for warning in result["warnings"]])
    mean, std, covariance = (np.array([row for row in result[key] if row]) for key in ["mean", "std", "covariance"])
    errors = mean - truths[answered]
    z = errors / std
    precision = np.linalg.inv(covariance)
    distance = np.einsum("ni,nij,nj->n", errors, precision, errors)
    covered = [round(float(np.mean(distance < limit)), 3) for limit in CHI_SQUARE]
    each = " and ".join(str(z[truths[answered, 0] == t[0]].mean(0).round(2)) for t in TRUTHS)
    return f"{answered.sum()} answered, bias {z.mean(0).round(2)} ({each}), spread {z.std(0).round(2)}, covered {covered}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or CASES:
            print(name, check(Path(folder), int((sys.argv[1:] or [60])[0]), **CASES[name]), flush=True)
