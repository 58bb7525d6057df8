"""Writes reference.json, the SciPy values of laws.test.ts. Run it from this folder."""
import json

import numpy as np
from scipy import special, stats


def case(name, layer, args, packed, y, marginals, joint=None):
    """`marginals` holds (weight, distribution) pairs for each target."""
    def total(method, d, *point):
        return sum(weight * getattr(part, method)(*point) for weight, part in marginals[d])

    targets = range(len(y))
    density = "pmf" if layer == "countHead" else "pdf"
    alone = [np.log(total(density, d, y[d])) for d in targets]
    mean = [total("mean", d) for d in targets]
    variance = [sum(w * (p.var() + (p.mean() - mean[d]) ** 2) for w, p in marginals[d]) for d in targets]
    return dict(
        name=name, layer=layer, args=dict(dimensions=len(y), **args), packed=packed, y=y,
        logProb=sum(alone) if joint is None else joint, alone=alone, mean=mean, variance=variance,
        cdf=[total("cdf", d, y[d]) for d in targets],
    )


def independent(name, layer, args, blocks, y, make):
    marginals = [[(1, make(*parameters))] for parameters in zip(*blocks)]
    return case(name, layer, args, sum(blocks, []), y, marginals)


def nbinom(mean, size):
    return stats.nbinom(size, size / (size + mean))


factor = np.array([[2, 0], [-1, 0.75]])
covariance = factor @ factor.T
weights = special.softmax([0.5, -0.25, 0])
means, stds = np.array([[-2, 1], [0.5, 0], [3, -1]]), np.array([[0.5, 1], [1, 0.25], [0.75, 2]])
cases = [
    case("full Gaussian", "gaussianHead", {}, [1, -1, 2, -1, 0.75], [0.25, 0.5],
         [[(1, stats.norm(m, np.sqrt(v)))] for m, v in zip([1, -1], np.diag(covariance))],
         stats.multivariate_normal([1, -1], covariance).logpdf([0.25, 0.5])),
    case("diagonal Gaussian", "gaussianHead", {"covariance": "diagonal"}, [1, -1, 2, 0, 0.75], [0.25, 0.5],
         [[(1, stats.norm(1, 2))], [(1, stats.norm(-1, 0.75))]]),
    independent("Student's t", "studentTHead", {}, [[1, -2], [0.5, 3], [9, 400]], [4, -3.5],
                lambda location, scale, degrees: stats.t(degrees, location, scale)),
    independent("log-normal", "logNormalHead", {}, [[0.5, -1], [0.25, 0.5]], [2.5, 0.125],
                lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu))),
    independent("Poisson", "countHead", {"distribution": "poisson"}, [[0.75, 150]], [0, 150], stats.poisson),
    independent("negative binomial", "countHead", {}, [[3, 40], [0.75, 12]], [0, 71], nbinom),
    case("mixture", "mixtureHead", {"components": 3}, [*np.hstack([means, stds]).ravel(), 0.5, -0.25, 0], [0.25, 0.5],
         [[(w, stats.norm(m[d], s[d])) for w, m, s in zip(weights, means, stds)] for d in range(2)],
         special.logsumexp(np.log(weights) + stats.norm(means, stds).logpdf([0.25, 0.5]).sum(1))),
]
extremes = [
    ["countHead", {"distribution": "poisson"}, [2.0**22], 2**22 + 3000, stats.poisson(2**22).logpmf(2**22 + 3000)],
    ["countHead", {"distribution": "poisson"}, [2.0**-30], 2, stats.poisson(2.0**-30).logpmf(2)],
    ["countHead", {}, [2.0**22, 5], 2**23, nbinom(2**22, 5).logpmf(2**23)],
    ["countHead", {}, [6, 2.0**24], 9, nbinom(6, 2**24).logpmf(9)],
    ["countHead", {}, [2.0**20, 2.0**-10], 0, nbinom(2**20, 2.0**-10).logpmf(0)],
    ["studentTHead", {}, [0, 2.0**-60, 2.125], 2.0**-40, stats.t(2.125, 0, 2.0**-60).logpdf(2.0**-40)],
    ["studentTHead", {}, [0, 1, 2.0**20], 3, stats.t(2**20).logpdf(3)],
    ["logNormalHead", {}, [-46, 0.5], 2.0**-66, stats.lognorm(0.5, scale=np.exp(-46)).logpdf(2.0**-66)],
    ["mixtureHead", {"components": 1}, [0, 1, 50], 300, stats.norm.logpdf(300)],
]
with open("reference.json", "w") as file:
    json.dump({"cases": cases, "extremes": extremes}, file)
