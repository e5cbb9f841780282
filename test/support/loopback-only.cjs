// Loaded into every test, and by `--require` into every program that a test starts.
const net = require('node:net');

process.env.METADATA_SERVER_DETECTION = 'none';

const GUARDED = Symbol.for('kuberoll.loopback-only');

function isLoopback(host = 'localhost') {
  return host === 'localhost' || host === '::1' || (net.isIPv4(host) && host.startsWith('127.'));
}

/** The host of a `connect` call in any of its forms; none for a Unix socket or the default. */
function hostOf(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === 'object') return first.path ? undefined : (first.host ?? undefined);
  return typeof second === 'string' ? second : undefined;
}

function guarded(connect) {
  return function (...args) {
    const host = hostOf(args);
    if (!isLoopback(host)) throw new Error(`Tests may only connect to loopback, not to ${host}.`);
    return connect.apply(this, args);
  };
}

// Jest loads this file once a suite, but its suites share one `net`.
if (!net.Socket.prototype[GUARDED]) {
  net.Socket.prototype[GUARDED] = true;
  net.Socket.prototype.connect = guarded(Reflect.get(net.Socket.prototype, 'connect'));
}

module.exports = { guarded };
