/** Replaces each value by its activation, and writes the slope there when `slopes` is given. */
export type Activation = (values: Float32Array, slopes?: Float32Array) => void;

export const relu: Activation = (values, slopes) => {
  for (let i = 0; i < values.length; i++) {
    // No branch: its outcome would be a coin toss, and mispredicted half the time.
    const slope = +(values[i] > 0);
    values[i] *= slope;
    if (slopes) slopes[i] = slope;
  }
};

/** x · (1 + x / √(x² + 1)) / 2: shaped like GELU, without the cost of an exponential. */
export const smoothRelu: Activation = (values, slopes) => {
  for (let i = 0; i < values.length; i++) {
    const x = values[i];
    const inverse = 1 / Math.sqrt(x * x + 1);
    const sine = x * inverse;
    values[i] = 0.5 * x * (1 + sine);
    if (slopes) slopes[i] = 0.5 * (1 + sine * (1 + inverse * inverse));
  }
};
