const config = require('./jest.config');

// The checks that would take `npm test` past five minutes on 2 cores.
module.exports = {
  ...config,
  testMatch: ['**/*.slow.ts'],
};
