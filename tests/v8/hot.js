// A random graph of calls, which V8 compiles as it sees fit while collections move things.
const vm = require('vm');
const { mark, state } = require('./oracle.js');

const [FUNCTIONS, ROUNDS] = [24, Number(process.argv[2])];
let seed = 1;
const random = (below) => (seed = seed * 48271 % 2147483647) % below;

function define(i) {
  const callee = () => i + 4 < FUNCTIONS ? `f${i + 1 + random(4)}(n >> 1 ^ ${random(999)})` : 'mark()';
  return `function f${i}(n) {\n  const box = { n };\n  if (n & 1)\n    return ${callee()} + box.n;\n` +
         `  if (n & 2)\n    return ${callee()} * 0.5;\n  return ${callee()};\n}\n`;
}

const graph = Array.from({ length: FUNCTIONS }, (_, i) => define(i)).join('');
const first = vm.runInThisContext(`(mark) => {\n${graph}return f0 }`, { filename: 'graph.js' })(mark);

for (let round = 0; round < ROUNDS; round++) {
  state.armed = false;
  for (let i = 0; i < round * 10; i++)
    first(random(1 << 20));
  state.armed = true;
  first(random(1 << 20));
  if (round % 40 == 0)
    gc();
}
