// Functions that get their names, and scripts that get their text, in every way.
'use strict';
const vm = require('vm');
const { Worker, isMainThread } = require('worker_threads');
const { mark } = require('./oracle.js');

const holder = { inner: {} };
holder.inner.assigned = function () {
  mark();
};
const arrow = () => mark();
function größe_大小_𠮷() {
  mark();
}

class Shelf {
  field = mark();
  static shared = mark();
  constructor() {
    mark();
  }
  get size() {
    return mark();
  }
  static build() {
    return new Shelf().size;
  }
}

function* generate() {
  yield 1;
  mark();
}

async function resumed() {
  await null;
  mark();
}

function inThread() {
  [1].forEach(() => {
    mark();
  });
}

function withText(source, filename, lineOffset = 0) {
  vm.runInThisContext(source, { filename, lineOffset })(mark);
}

function everyKindOfString() {
  const call = '(function fromText(mark) {\n\n  mark();\n})';
  const long = 'a/rather/long/path/to/some/folder/' + process.pid;
  const key = [long, 'thin.js'].join('/');

  withText(call, long + '/cons/' + '大.js');
  withText(call, (long + '/sliced.js/and/more').slice(2, -9), 100);
  holder[key] = 1; // The key becomes a thin string.
  withText(call, key);
  withText(call, Buffer.alloc(2 << 20, 'x').toString('latin1').slice(0, 40)); // Of an external one.
  withText('// 大\r\n\r//\u2028\n' + call, 'line-ends.js');
  withText(call + '\n//# sourceURL=renamed.js', 'ignored.js', 7);
  withText(`(function (mark) { ${' '.repeat(100_000)}\n mark() })`, 'wide.js');
}

// Beyond some number, a scope keeps the names of its variables in another way.
function manyVariables(count) {
  const names = Array.from({ length: count }, (_, i) => `v${i}`);
  withText(`(function holds${count}(mark) {\nlet ${names};\n(() => [${names}])();\nmark() })`, 'scopes.js');
}

if (isMainThread) {
  holder.inner.assigned();
  arrow();
  größe_大小_𠮷();
  Shelf.build();
  [...generate()];
  resumed();
  everyKindOfString();
  [3, 74, 75, 300].forEach(manyVariables);
  eval('function evaluated() {\n  mark();\n}\n\nevaluated()');
  new Function('mark', '\nmark()')(mark);
  setTimeout(function onTimer() {
    mark();
  });
  import('./module.mjs').then(({ exported }) => exported());
  new Worker(__filename);
} else {
  inThread();
}
