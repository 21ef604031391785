// A breakpoint puts a DebugInfo between a function and its script, and has a copy of its bytecode run.
const { mark } = require('./oracle.js');
const session = new (require('inspector').Session)();

function watched() {
  mark();
}

session.connect();
session.post('Debugger.enable');
session.post('Debugger.setBreakpointByUrl', { urlRegex: 'debugged', lineNumber: 5, condition: 'false' });
watched();
