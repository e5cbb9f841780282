import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/sweeps/**/*.test.ts', '<rootDir>/test/**/*.long.test.ts'],
  testPathIgnorePatterns: [],
};
