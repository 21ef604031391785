// Short-lived functions touch pages, and the file of each has the function's number in its name.
const vm = require('vm');

const kept = [];

for (let i = 0; i < Number(process.argv[2]); i++) {
  const source = `(function brief${i}() { return new Uint8Array(${(1 + i % 2) << 20}).fill(1) })`;

  kept.push(vm.runInThisContext(source, { filename: `brief${i}.js` })());
  gc();
}

(function lasting() {
  for (let i = 0; i < 64; i++)
    kept.push(Buffer.alloc(1 << 20, 1));
})();
require('fs').readFileSync(0);
