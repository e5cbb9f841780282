import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/{real,rig}/**/*.test.ts'],
  testPathIgnorePatterns: [],
  // With a limit, jest would move the tests out to a worker.
  workerIdleMemoryLimit: undefined,
  testTimeout: 300_000,
  verbose: true,
};
