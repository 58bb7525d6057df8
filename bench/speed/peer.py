"""Times one case in TensorFlow Probability: a line of JSON in, a line of JSON out.

The models are those of models.ts, compiled, and run through train_on_batch and predict_on_batch.
"""
import json
import resource
import sys
import time

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

MLP_INPUTS, TARGETS, NUM_EXAMPLES = 16, 3, 35_000
layers, tfd = tf.keras.layers, tfp.distributions


def scaled_kl(posterior, prior, _):
    return tfd.kl_divergence(posterior, prior) / NUM_EXAMPLES


def learned_prior(dtype, shape, name, trainable, add_variable):
    """One mean and one scale for the layer."""
    mean = add_variable(name=f"{name}_mean", shape=[], initializer="zeros", dtype=dtype)
    rho = add_variable(name=f"{name}_rho", shape=[], initializer="ones", dtype=dtype)
    scale = tfp.util.DeferredTensor(rho, lambda r: tf.fill(shape, tf.nn.softplus(r)), shape=shape)
    return tfd.Independent(tfd.Normal(mean, scale), len(shape))


def vgg():
    posterior = tfp.layers.default_mean_field_normal_fn(
        untransformed_scale_initializer=tf.keras.initializers.RandomNormal(-9, 0.01)
    )
    for index, filters in enumerate([16, 16, 16, 16, 32, 32, 32, 32, 32, 32]):
        yield tfp.layers.Convolution2DFlipout(
            filters,
            3,
            padding="same",
            kernel_posterior_fn=posterior,
            kernel_prior_fn=learned_prior,
            kernel_divergence_fn=scaled_kl,
        )
        if index < 9:
            limits = {"rmax": 3.0, "rmin": 1 / 3, "dmax": 5.0}
            yield layers.BatchNormalization(renorm=True, renorm_clipping=limits)
        yield layers.LeakyReLU(0.2)
        if index % 2 == 1:
            yield layers.MaxPooling2D(2)
    yield layers.Flatten()


def mlp():
    for _ in range(3):
        yield tfp.layers.DenseFlipout(256, activation="relu", kernel_divergence_fn=scaled_kl)


def gaussian_nll(y, packed):
    return -tfp.layers.MultivariateNormalTriL.new(packed, TARGETS).log_prob(y)


def main():
    case = json.loads(sys.argv[1])
    size = case.get("size")
    row_shape = [size, size, 1] if size else [MLP_INPUTS]
    head = layers.Dense(tfp.layers.MultivariateNormalTriL.params_size(TARGETS))
    model = tf.keras.Sequential([layers.InputLayer(row_shape), *(vgg() if size else mlp()), head])
    model.compile(tf.keras.optimizers.Adam(1e-4), gaussian_nll)
    rng = np.random.default_rng(0)

    def noise(*shape):
        return tf.constant(rng.standard_normal(shape, dtype=np.float32))

    for line in sys.stdin:
        request = json.loads(line)
        if request["task"] == "train":
            run, count = model.train_on_batch, request["steps"]
            data = noise(case["batch"], *row_shape), noise(case["batch"], TARGETS)
        else:
            run, count = model.predict_on_batch, request["draws"]
            data = (noise(request["rows"], *row_shape),)
        start = time.perf_counter()
        for _ in range(count):
            result = run(*data)
        ms = (time.perf_counter() - start) * 1000 / count
        assert np.isfinite(result).all()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps({"ms": ms, "peakMb": peak_mb}), flush=True)


main()
