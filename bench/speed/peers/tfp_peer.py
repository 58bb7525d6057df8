"""Times one case in TensorFlow Probability, compiled, through train_on_batch and predict_on_batch."""
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from serve import CASE, CONVOLUTIONS, MLP_INPUTS, NUM_EXAMPLES, TARGETS, serve

layers, tfd = tf.keras.layers, tfp.distributions


def scaled_kl(posterior, prior, _):
    return tfd.kl_divergence(posterior, prior) / NUM_EXAMPLES


def learned_prior(dtype, shape, name, trainable, add_variable):
    """One mean and one scale for the layer."""
    mean = add_variable(name=f"{name}_mean", shape=[], initializer="zeros", dtype=dtype)
    rho = add_variable(name=f"{name}_rho", shape=[], initializer="ones", dtype=dtype)
    scale = tfp.util.DeferredTensor(rho, lambda r: tf.fill(shape, tf.nn.softplus(r)), shape=shape)
    return tfd.Independent(tfd.Normal(mean, scale), len(shape))


def convolutions():
    posterior = tfp.layers.default_mean_field_normal_fn(
        untransformed_scale_initializer=tf.keras.initializers.RandomNormal(-9, 0.01)
    )
    for filters, kernel_size, renorm, pool_stride in CONVOLUTIONS[CASE["network"]]:
        yield tfp.layers.Convolution2DFlipout(
            filters,
            kernel_size,
            padding="same",
            kernel_posterior_fn=posterior,
            kernel_prior_fn=learned_prior,
            kernel_divergence_fn=scaled_kl,
        )
        if renorm:
            limits = {"rmax": 3.0, "rmin": 1 / 3, "dmax": 5.0}
            yield layers.BatchNormalization(renorm=True, renorm_clipping=limits)
        yield layers.LeakyReLU(0.2)
        if pool_stride:
            yield layers.MaxPooling2D(2, pool_stride)
    yield layers.Flatten()


def mlp():
    for _ in range(3):
        yield tfp.layers.DenseFlipout(256, activation="relu", kernel_divergence_fn=scaled_kl)


def gaussian_nll(y, packed):
    return -tfp.layers.MultivariateNormalTriL.new(packed, TARGETS).log_prob(y)


size = CASE.get("size")
row_shape = [size, size, 1] if size else [MLP_INPUTS]
head = layers.Dense(tfp.layers.MultivariateNormalTriL.params_size(TARGETS))
body = convolutions() if size else mlp()
model = tf.keras.Sequential([layers.InputLayer(row_shape), *body, head])
model.compile(tf.keras.optimizers.Adam(1e-4), gaussian_nll)
rng = np.random.default_rng(0)


def noise(*shape):
    return tf.constant(rng.standard_normal(shape, dtype=np.float32))


def prepare(request):
    if request["task"] == "train":
        x, y = noise(CASE["batch"], *row_shape), noise(CASE["batch"], TARGETS)
        return lambda: model.train_on_batch(x, y)
    x = noise(request["rows"], *row_shape)
    return lambda: model.predict_on_batch(x).sum()


serve(f"{tfp.__version__} on TensorFlow {tf.__version__}", prepare)
