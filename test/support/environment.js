const {TestEnvironment} = require('jest-environment-node');

// tfjs-node's binding makes its arrays outside jest's sandbox, where `instanceof` would fail.
module.exports = class extends TestEnvironment {
  constructor(...args) {
    super(...args);
    Object.assign(this.global, {ArrayBuffer, Float32Array, Float64Array, Int32Array, Uint8Array});
  }
};
