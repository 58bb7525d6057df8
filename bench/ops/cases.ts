import * as tf from '@tensorflow/tfjs';

export interface Case {
  /** The kernel that it times. */
  kernel: string;
  sizes: string;
  /** Makes the inputs, and returns the call to time. */
  prepare(): () => unknown;
}

const random = (shape: number[]) => tf.randomUniform(shape, 0.5, 1.5, 'float32', 1);

/** A case for each list of input shapes. */
function cases<T extends tf.Tensor[]>(
  kernel: string,
  shapeLists: number[][][],
  call: (...inputs: T) => unknown,
  note = '',
): Case[] {
  return shapeLists.map((shapes) => ({
    kernel,
    sizes: `${shapes.map((shape) => `[${shape}]`).join(' ')} ${note}`.trim(),
    prepare() {
      const inputs = shapes.map(random) as T;
      return () => call(...inputs);
    },
  }));
}

const kernelCall =
  (kernel: string, attrs: object, ...names: string[]) =>
  (...inputs: tf.Tensor[]) =>
    tf
      .engine()
      .runKernel(kernel, Object.fromEntries(names.map((name, i) => [name, inputs[i]])), {...attrs});

// prettier-ignore
const SHAPES = {
  single: [[[8]], [[32, 64]], [[1024, 1024]]],
  pairs: [
    [[8], [8]], [[32, 16], [16]], [[32, 64], [32, 64]], [[256, 64], [64]], [[8192, 3], [3]],
    [[1024, 1024], [1024, 1024]], [[1024, 1024], [1024]], [[1024, 1024], [1024, 1]], [[1024, 1024], []],
  ],
  products: [
    [[1, 4], [4, 4]], [[1, 64], [64, 64]], [[32, 16], [16, 16]], [[32, 256], [256, 256]],
    [[1, 1024], [1024, 1024]], [[4, 1024], [1024, 1024]], [[1024, 1024], [1024, 1]],
    [[1024, 1], [1, 1024]], [[64, 512], [512, 512]], [[512, 512], [512, 512]], [[64, 8, 8], [64, 8, 8]],
  ],
  convolutions: [
    [[1, 8, 8, 1], [3, 3, 1, 4]], [[1, 1, 100, 4], [1, 5, 4, 8]], [[8, 28, 28, 1], [3, 3, 1, 16]],
    [[1, 128, 128, 1], [5, 5, 1, 1]], [[1, 4, 4, 256], [3, 3, 256, 256]], [[4, 32, 32, 64], [1, 1, 64, 64]],
    [[4, 64, 64, 16], [3, 3, 16, 32]],
  ],
  images: [[[1, 4, 4, 2]], [[8, 28, 28, 1]], [[8, 64, 64, 32]]],
  volumes: [[[1, 4, 4, 4, 2]], [[2, 16, 16, 16, 8]]],
  reductions: [[[4, 4]], [[32, 64]], [[65536, 2]], [[1024, 1024]]],
};

type Images = tf.Tensor4D[];
const withBias = (lists: number[][][]) => lists.map(([x, w]) => [x, w, w.slice(-1)]);
const pooled = ([[n, height, width, channels]]: number[][]) => [
  [n, height, width, channels],
  [n, height / 2, width / 2, channels],
];
const POOL = {filterSize: 2, strides: 2, pad: 'valid'};

function adam(shape: number[]): Case {
  const prepare = () => {
    const [{name}, optimizer, tensor] = [
      tf.variable(random(shape)),
      tf.train.adam(),
      random(shape),
    ];
    return () => optimizer.applyGradients([{name, tensor}]);
  };
  return {kernel: 'Adam', sizes: `[${shape}]`, prepare};
}

export const CASES: Case[] = [
  ...cases(tf.Add, SHAPES.pairs, tf.add),
  ...cases(tf.Sub, SHAPES.pairs, tf.sub),
  ...cases(tf.Multiply, SHAPES.pairs, tf.mul),
  ...cases(tf.RealDiv, SHAPES.pairs, tf.div),
  ...cases(tf.BatchMatMul, SHAPES.products, (a: tf.Tensor, b: tf.Tensor) => tf.matMul(a, b)),
  ...cases(
    tf.BatchMatMul,
    SHAPES.products.map(([a, b]) => [a, [...b.slice(0, -2), ...b.slice(-2).reverse()]]),
    (a: tf.Tensor, b: tf.Tensor) => tf.matMul(a, b, false, true),
    'transposed',
  ),
  ...cases(tf._FusedMatMul, withBias(SHAPES.products), (...[a, b, bias]: tf.Tensor[]) =>
    tf.fused.matMul({a, b, bias, activation: 'relu'}),
  ),
  ...cases(tf.Conv2D, SHAPES.convolutions, (...[x, w]: Images) => tf.conv2d(x, w, 1, 'same')),
  ...cases(
    tf.Conv2D,
    SHAPES.convolutions,
    (...[x, w]: Images) => tf.conv2d(x, w, 2, 'same'),
    'stride 2',
  ),
  ...cases(tf.FusedConv2D, withBias(SHAPES.convolutions), (...[x, filter, bias]: Images) =>
    tf.fused.conv2d({x, filter, bias, strides: 1, pad: 'same', activation: 'relu'}),
  ),
  ...cases(
    tf.Conv2DBackpropInput,
    SHAPES.convolutions.map(([x, w]) => [[...x.slice(0, 3), w[3]], w]),
    (...[dy, w]: Images) =>
      tf.conv2dTranspose(dy, w, [dy.shape[0], dy.shape[1], dy.shape[2], w.shape[2]], 1, 'same'),
  ),
  ...cases(tf.Sum, SHAPES.reductions, (x: tf.Tensor) => tf.sum(x, 0)),
  ...cases(tf.Mean, SHAPES.reductions, (x: tf.Tensor) => tf.mean(x, 0)),
  ...cases(tf.MaxPool, SHAPES.images, kernelCall(tf.MaxPool, POOL, 'x')),
  ...cases(
    tf.MaxPoolGrad,
    SHAPES.images.map(pooled),
    kernelCall(tf.MaxPoolGrad, POOL, 'input', 'dy'),
  ),
  ...cases(
    tf.MaxPoolGrad,
    SHAPES.images.map(pooled),
    kernelCall(tf.MaxPoolGrad, {...POOL, filterSize: 3, pad: 'same'}, 'input', 'dy'),
    'padded',
  ),
  ...cases(tf.MaxPool3D, SHAPES.volumes, kernelCall(tf.MaxPool3D, POOL, 'x')),
  ...cases(tf.LeakyRelu, SHAPES.single, (x: tf.Tensor) => tf.leakyRelu(x)),
  ...cases(tf.Concat, SHAPES.single, (x: tf.Tensor) => tf.concat([x, x])),
  ...cases(tf.Identity, SHAPES.single, tf.clone),
  ...cases(tf.Cast, SHAPES.single, (x: tf.Tensor) => tf.cast(x, 'float32')),
  ...cases(tf.Relu, SHAPES.single, (x: tf.Tensor) => tf.grad(tf.relu)(x, x), 'gradient'),
  ...cases(
    tf.LeakyRelu,
    SHAPES.single,
    (x: tf.Tensor) => tf.grad((t) => tf.leakyRelu(t))(x, x),
    'gradient',
  ),
  ...SHAPES.single.map(([shape]) => adam(shape)),
];
