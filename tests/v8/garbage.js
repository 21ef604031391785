// Has collections start below a new closure, which they move. The test knows the lines.
const kept = [];

function litter() {
  kept.push(new Array(5000).fill(0.5));
}

%NeverOptimizeFunction(litter);
for (let i = 0; i < 300; i++) {
  const fresh = () => litter();
  fresh();
}
