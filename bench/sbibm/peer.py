"""Times Python's sbi on the job that timing.ts writes to standard input.

The flows are those of the published benchmark: a spline for NPE and a MAF for NLE.
All other settings are sbi's defaults.
"""

import contextlib
import json
import os
import sys
import tempfile
import time

import sbi
import torch
from sbi.inference import NLE, NPE
from sbi.utils import BoxUniform


def run(job):
    torch.manual_seed(1)
    theta, x, observed = (torch.tensor(job[k], dtype=torch.float32) for k in ("theta", "x", "observed"))
    prior = BoxUniform(-torch.ones(2), torch.ones(2))
    trainer, flow = {"npe": (NPE, "nsf"), "nle": (NLE, "maf")}[job["method"]]
    inference = trainer(prior, density_estimator=flow, show_progress_bars=False)

    start = time.perf_counter()
    inference.append_simulations(theta, x).train()
    posterior = inference.build_posterior()
    trained = time.perf_counter()
    posterior.sample((job["draws"],), x=observed, show_progress_bars=False)
    return {
        "version": sbi.__version__,
        "epochs": inference.summary["epochs_trained"][-1],
        "training": trained - start,
        "sampling": time.perf_counter() - trained,
    }


# sbi writes logs to the working directory, and messages to standard output.
with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
    os.chdir(scratch)
    result = run(json.load(sys.stdin))
print(json.dumps(result))
