// Puts the same calls through each of V8's compilers. It needs --allow-natives-syntax.
const vm = require('vm');
const { mark, state } = require('./oracle.js');

const SOURCE = `(function (mark, during) {
  function leaf(n) {
    if (n & 1)
      return mark();
    during();
    return mark() + 1;
  }
  class Box {
    constructor(n) {
      this.n = leaf(n);
    }
  }
  function middle(n) {
    const a = leaf(n, 'surplus');
    const b = new Box(n + 1);
    return a + b.n;
  }
  function outer(n) {
    let sum = 100000 + n; // An operand that needs a prefix.
    sum += middle(n);
    [n].forEach(each);
    return sum + middle(n + 1);
  }
  function each(n) {
    leaf(n);
  }
  return [outer, middle, Box, leaf, each];
})`;

function run(filename, compile, deoptimize = false) {
  function during() {
    if (deoptimize && state.armed)
      %DeoptimizeFunction(functions[0]);
  }
  %NeverOptimizeFunction(during);
  const functions = vm.runInThisContext(SOURCE, { filename })(mark, during);

  state.armed = false;
  compile(functions);
  state.armed = true;
  functions[0](2);
}

function warm(functions) {
  for (const f of functions)
    %PrepareFunctionForOptimization(f);
  functions[0](0);
  functions[0](1);
}

function turbofan(functions) {
  warm(functions);
  %OptimizeFunctionOnNextCall(functions[0]);
  functions[0](0);
}

function maglev(functions) {
  warm(functions);
  eval('%OptimizeMaglevOnNextCall(functions[0])');
  functions[0](0);
}

function baseline(functions) {
  functions[0](0);
  for (const f of functions)
    %CompileBaseline(f);
}

function looping() {
  for (let i = 0; i < 4; i++) {
    if (i == 1)
      %OptimizeOsr();
    if (i < 3)
      mark();
    else
      mark();
  }
}

%NeverOptimizeFunction(mark);
run('interpreted.js', () => {});
run('baseline.js', baseline);
run('turbofan.js', turbofan);
run('deoptimized.js', turbofan, true);
if (process.config.variables.v8_enable_maglev) {
  run('maglev.js', maglev);
  run('maglev-deoptimized.js', maglev, true);
}
%PrepareFunctionForOptimization(looping);
looping();
