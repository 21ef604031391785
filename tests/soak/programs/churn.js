// Worker threads, compiled code, buffers, WebAssembly's reservations, the thread pool, and a child.
const { spawnSync } = require("child_process");
const { createHash } = require("crypto");
const { once } = require("events");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const zlib = require("zlib");

async function work(seed) {
  const cache = new Map();
  const hash = createHash("sha256");
  for (let i = 0; i < 100000; i++) {
    cache.set((i * 31 + seed) % 5000, { text: `${i}`.repeat(20), list: [i, seed] });
    if (i % 10000 === 0) {
      new WebAssembly.Memory({ initial: 1, maximum: 100 }).grow(50);
      hash.update(await promisify(zlib.deflate)(Buffer.from(JSON.stringify([...cache]))));
    }
  }
  return hash.digest("hex");
}

async function main() {
  const answers = [1, 2, 3].map((seed) => once(new Worker(__filename, { workerData: seed }), "message"));
  console.log(spawnSync("sh", ["-c", "exit 7"]).status);
  console.log(await Promise.all(answers));
  console.log("done");
}

if (isMainThread) main();
else work(workerData).then((answer) => parentPort.postMessage(answer));
