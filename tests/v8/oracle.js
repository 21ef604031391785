// mark() allocates one block, and prints V8's own trace of that call as a line of JSON.
'use strict';
const fs = require('fs');

const BLOCK_BYTES = Number(process.env.BLOCK_BYTES);
const state = { armed: true };

function describe(_, sites) {
  return sites.map((site) => [site.getFunctionName() || '<anonymous>',
                              site.getScriptNameOrSourceURL() || '<eval>', site.getLineNumber()])
      .filter(([, , line]) => line !== null); // V8's own builtins have none.
}

function trace() {
  const holder = {};
  const usual = Error.prepareStackTrace;
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, sites) => describe(error, sites.filter((site) => !site.isAsync()));
  Error.captureStackTrace(holder, trace);
  fs.writeSync(state.log ??= fs.openSync(process.env.TRACES, 'a'), JSON.stringify(holder.stack) + '\n');
  Error.prepareStackTrace = usual;
}

function mark() {
  if (state.armed) { state.block = new ArrayBuffer(BLOCK_BYTES); trace(); }
  return 1;
}

module.exports = { mark, state };
