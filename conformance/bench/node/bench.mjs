// `bench.mjs own-names|one-name CONTENDER URL SECONDS CALLERS` prints cycles per second as JSON.

import { Redis } from "ioredis";
import { Mutex } from "redis-semaphore";
import Redlock from "redlock";

const [workload, contender, url, seconds, callers] = process.argv.slice(2);

// Auto-pipelining helps the peers when calls overlap, and slows a lone caller.
const redis = (address = url) => new Redis(address, { enableAutoPipelining: Number(callers) > 1 });

const dlock = (build) => async () => {
  const client = await (await import(build)).connect(url);
  return async (name) => (await client.acquire(name)).release();
};

const contenders = {
  dlock: dlock("libdlock"),
  wasm: dlock("libdlock/wasm"),
  "redis-semaphore"() {
    const connection = redis();
    return async (name) => {
      const mutex = new Mutex(connection, name, { retryInterval: 1, acquireTimeout: 60_000 });
      await mutex.acquire();
      await mutex.release();
    };
  },
  "node-redlock"() {
    const hosts = url.split("//")[1].split(",");
    const redlock = new Redlock(
      hosts.map((host) => redis(`redis://${host}`)),
      { retryCount: -1, retryDelay: 1, retryJitter: 0 },
    );
    return async (name) => (await redlock.acquire([name], 10_000)).release();
  },
};

const cycle = await contenders[contender]();

async function rate(duration) {
  const start = performance.now();
  let cycles = 0;
  const work = async (_, caller) => {
    const name = `bench:${workload === "one-name" ? 0 : caller}`;
    for (; performance.now() < start + duration * 1000; cycles++) await cycle(name);
  };
  await Promise.all(Array.from({ length: Number(callers) }, work));
  return (cycles * 1000) / (performance.now() - start);
}

await rate(0.5);
console.log(JSON.stringify({ rate: await rate(Number(seconds)) }));
process.exit();
