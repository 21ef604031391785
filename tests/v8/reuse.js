// Functions come and go at the same addresses, and are called from the same place.
const vm = require('vm');
const { mark } = require('./oracle.js');

function once(i) {
  const source = `${'\n'.repeat(i)}(function brief${i}(mark) { mark() })`;
  const brief = vm.runInThisContext(source, { filename: `brief${i}.js` });

  for (let call = 0; call < 3; call++)
    brief(mark);
}

for (let i = 0; i < Number(process.argv[2]); i++) {
  once(i);
  gc();
}
