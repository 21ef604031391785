// Keeps a Buffer for each line of its input, from a function that has had time to get hot.
const { mark, state } = require('./oracle.js');

const kept = [];

function keep() {
  mark();
  kept.push(state.block);
}

function handle() {
  keep();
}

require('readline').createInterface({ input: process.stdin }).on('line', () => {
  state.armed = false;
  for (let i = 0; i < 20000; i++)
    handle();
  kept.length = 0;
  state.armed = true;
  handle();
  console.log('done 1');
});
