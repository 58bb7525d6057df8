import * as tf from '@tensorflow/tfjs-core';
import {routeAdam} from '../tfjs/optimizer/adam';
import {routeGradient, routeKernel} from '../tfjs/registry';
import * as ops from './ops';
import * as engine from './simd/routes';
import {adam} from './stock/adam';
import * as elementwise from './stock/wasm-elementwise';
import * as products from './stock/wasm-products';

/**
 * The kernel table: every faster route, one to a line. Each route holds the conditions that it
 * needs, and leaves all other calls to the plain formula or to tf.js. Only `accelerate()` imports
 * this file, so an app that never calls it does not bundle the compiled engine.
 */
export function addRoutes(): void {
  ops.dense.routes.add(engine.dense);
  ops.flipoutDense.routes.add(engine.flipoutDense);
  ops.denseBlock.routes.add(engine.denseBlock);
  ops.conv2d.routes.add(engine.conv2d);
  ops.flipoutConv2d.routes.add(engine.flipoutConv2d);
  ops.convBlock.routes.add(engine.convBlock);
  ops.renormalize.routes.add(engine.renormalize);
  ops.normalKl.routes.add(engine.normalKl);
  ops.softplus.routes.add(engine.softplus);
  ops.stdFromRho.routes.add(engine.stdFromRho);

  // Routes in front of tf.js's own kernels, which serve every model in the process.
  routeKernel(tf.Conv2D, 'wasm', products.conv);
  routeKernel(tf.FusedConv2D, 'wasm', products.conv);
  routeKernel(tf.Conv2DBackpropInput, 'wasm', products.convInputGradient);
  routeKernel(tf.Conv2DBackpropFilter, 'wasm', products.convKernelGradient);
  routeKernel(tf.BatchMatMul, 'wasm', products.matMul);
  routeKernel(tf._FusedMatMul, 'wasm', products.matMul);
  routeKernel(tf.Add, 'wasm', elementwise.add);
  routeKernel(tf.Sub, 'wasm', elementwise.subtract);
  routeKernel(tf.Multiply, 'wasm', elementwise.multiply);
  routeKernel(tf.RealDiv, 'wasm', elementwise.divide);
  routeKernel(tf.Sum, 'wasm', elementwise.sum);
  routeKernel(tf.Mean, 'wasm', elementwise.mean);
  routeKernel(tf.MaxPool, 'wasm', elementwise.maxPool);
  routeKernel(tf.MaxPoolGrad, 'wasm', elementwise.maxPoolGradient);
  routeKernel(tf.LeakyRelu, 'wasm', elementwise.leakyRelu);
  routeKernel(tf.Identity, 'wasm', elementwise.share);
  routeKernel(tf.Cast, 'wasm', elementwise.cast);
  routeGradient(tf.Relu, elementwise.reluGradient);
  routeGradient(tf.LeakyRelu, elementwise.reluGradient);
  routeAdam(adam);
}
