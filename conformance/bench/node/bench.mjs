// The JavaScript worker for `make bench`: `bench.mjs CONTENDER URL`. bench/worker.py has its lines.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { Mutex, Semaphore } from "redis-semaphore";
import Redlock from "redlock";

const PERMITS = 64;
const [contender, url] = process.argv.slice(2);

/** Auto-pipelining helps the peers when calls overlap, and slows a lone caller. */
function connections(address) {
  const both = [false, true].map((is) => new Redis(address, { enableAutoPipelining: is }));
  return (callers) => both[Number(callers > 1)];
}

async function dlock(build) {
  const { connect } = await import(build);
  const client = await connect(url);
  return () => ({
    wait: (name) => client.acquire(name),
    try: (name) => client.tryAcquire(name),
    shared: (name) => client.acquire(name, { shared: true }),
    permits: (name) => client.acquire(name, { limit: PERMITS }),
    lock_all: (name) => client.lockAll([`${name}a`, `${name}b`, `${name}c`]),
    once: (name) => client.once(name, { cooldownMs: 60_000 }),
    election: (name) => client.election(name).campaign("me"),
    async "re-entry"(name) {
      const outer = await client.acquire(name);
      await (await client.acquire(name, { owner: outer.owner })).release();
      return outer;
    },
    async cell(name) {
      await client.cell(name).update((old) => String(Number(old?.text ?? 0) + 1));
    },
    async latch(name) {
      const latch = client.latch(name, 1);
      await latch.countDown();
      await latch.wait();
      await latch.delete();
    },
    async inspect(name) {
      await client.inspect(name);
    },
    connect: async () => (await connect(url)).close(),
  });
}

function redisSemaphore() {
  const connection = connections(url);
  const options = { retryInterval: 1, acquireTimeout: 60_000 };
  async function acquire(lock) {
    await lock.acquire();
    return lock;
  }
  return (callers) => ({
    wait: (name) => acquire(new Mutex(connection(callers), name, options)),
    permits: (name) => acquire(new Semaphore(connection(callers), name, PERMITS, options)),
    async try(name) {
      const mutex = new Mutex(connection(callers), name, { acquireAttemptsLimit: 1 });
      return (await mutex.tryAcquire()) ? mutex : null;
    },
    async connect() {
      const other = new Redis(url, { lazyConnect: true });
      await other.connect();
      other.disconnect();
    },
  });
}

function nodeRedlock() {
  const hosts = url.split("//")[1].split(",");
  const nodes = hosts.map((host) => connections(`redis://${host}`));
  return (callers) => {
    const clients = nodes.map((node) => node(callers));
    const redlock = new Redlock(clients, { retryCount: -1, retryDelay: 1, retryJitter: 0 });
    return { wait: (name) => redlock.acquire([name], 10_000) };
  };
}

/** For a number of callers, each feature's start, which gives what there is to release. */
const features = await {
  dlock: () => dlock("libdlock"),
  wasm: () => dlock("libdlock/wasm"),
  "redis-semaphore": redisSemaphore,
  "node-redlock": nodeRedlock,
}[contender]();

for await (const line of createInterface({ input: process.stdin })) {
  const [feature, ...words] = line.split(" ");
  const [callers, length, hold, pause] = words.map(Number);
  const names = readFileSync(words.slice(4).join(" "), "utf8").trimEnd().split("\n");
  const begin = features(callers)[feature];
  const times = [];
  console.log("started");
  const end = performance.now() + length;
  const work = async (_, caller) => {
    for (let at = caller, now = 0; now < end; at += callers) {
      if (pause) await sleep(pause);
      const began = performance.now();
      const held = await begin(names[at % names.length]);
      if (held && hold) await sleep(hold);
      await held?.release();
      now = performance.now();
      times.push((now - began) * 1e6);
    }
  };
  await Promise.all(Array.from({ length: callers }, work));
  console.log("finished");
  console.log(JSON.stringify(times));
}
process.exit();
