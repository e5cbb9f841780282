export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // `npm run test:real` runs the first two, which need real programs and root; `npm run test:sweeps` the others.
  testPathIgnorePatterns: [
    '<rootDir>/test/real/',
    '<rootDir>/test/rig/',
    '<rootDir>/test/sweeps/',
    '\\.long\\.test\\.ts$',
  ],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  setupFiles: ['<rootDir>/test/support/loopback-only.cjs'],
  testEnvironment: '<rootDir>/test/support/environment.js',
  testTimeout: 120_000,
  maxWorkers: 2,
  testSequencer: '<rootDir>/test/support/longest-first.js',
  workerIdleMemoryLimit: '1GB',
};
