// Runs in the page, on the globals that the script tags define.
/* global tf, bayes, window */

async function activate(backend) {
  if (!(await tf.setBackend(backend))) throw new Error(`${backend} did not start`);
  bayes.accelerate();
}

window.flipoutConv = async (backend) => {
  await activate(backend);
  const layer = bayes.layers.flipoutConv2d({
    inputShape: [8, 8, 2],
    filters: 3,
    kernelSize: 3,
    padding: 'same',
    rhoInitializer: tf.initializers.constant({value: -2}),
    numExamples: 100,
    seed: 1,
  });
  const model = tf.sequential({layers: [layer]});
  const x = tf.tensor(new bayes.Rng(0).normals(4 * 128), [4, 8, 8, 2]);
  let output;
  const loss = () => {
    output = tf.keep(model.apply(x, {training: true}));
    return tf.addN([tf.mean(tf.square(output)), ...model.calculateLosses()]);
  };
  const {grads} = tf.variableGrads(
    loss,
    model.trainableWeights.map((weight) => weight.read()),
  );
  const read = async (tensor) => Array.from(await tensor.data());
  return {
    output: await read(output),
    gradients: await Promise.all(Object.values(grads).map(read)),
    kl: bayes.klDivergence(model),
  };
};

window.predictSaved = async (backend, x, options) => {
  await activate(backend);
  const model = await tf.loadLayersModel('/saved/model.json');
  return {kl: bayes.klDivergence(model), ...(await bayes.predict(model, x, options))};
};
