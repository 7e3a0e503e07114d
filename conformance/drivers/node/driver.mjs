// `driver.mjs libdlock|libdlock/wasm`. conformance/README.md describes the lines that it obeys.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";

const { connect, DlockError, stripe } = await import(process.argv[2]);

const clients = new Map();
const leases = new Map();
const cancels = new Map();

const now = () => Number(process.hrtime.bigint()) / 1e9;
const say = (message) => console.log(JSON.stringify(message));
const milliseconds = (seconds) => (seconds === undefined ? undefined : seconds * 1000);

const showEntry = (entry) =>
  entry && { value: entry.text, version: entry.version, written: entry.written.getTime() / 1000 };

const showClaim = ({ ageMs, remainingMs, ...rest }) => ({
  ...rest,
  age: ageMs && ageMs / 1000,
  remaining: remainingMs && remainingMs / 1000,
});

const showHistogram = ({ buckets, sumMs }) => ({
  counts: buckets.map(({ count }) => count),
  sum: sumMs / 1000,
});

function signal(id) {
  cancels.set(id, new AbortController());
  return cancels.get(id).signal;
}

/** Makes an op of a call that may give a lease. */
const claim = (call) => async (line) => {
  const { id, timeout, max_hold, cooldown, shared, limit, label, owner } = line;
  const lease = await call(clients.get(line.client), line, {
    timeoutMs: milliseconds(timeout),
    maxHoldMs: milliseconds(max_hold),
    cooldownMs: milliseconds(cooldown),
    shared,
    limit,
    label,
    owner: leases.get(owner)?.owner,
    signal: signal(id),
  });
  if (lease === null) return { token: null };
  leases.set(id, lease);
  lease.onLost(() => say({ lost: id, at: now() }));
  return { token: lease.token, tokens: Object.fromEntries(lease.tokens) };
};

/** Makes an op of a call on a cell, an election or a latch. */
const on = (recipe, call) => async (line) => {
  const target = clients.get(line.client)[recipe](line.name, line.count);
  return { result: (await call(target, line)) ?? null };
};

/** Makes an op of a call on a client. */
const ask = (call) => async (line) => ({ result: await call(clients.get(line.client), line) });

const ops = {
  acquire: claim((client, { name, names }, options) =>
    names ? client.lockAll(names, options) : client.acquire(name, options),
  ),
  try: claim((client, { name, names }, options) =>
    names ? client.tryLockAll(names, options) : client.tryAcquire(name, options),
  ),
  once: claim((client, { name }, options) => client.once(name, options)),
  campaign: claim((client, { name, value }, options) =>
    client.election(name).campaign(value, options),
  ),
  async connect({ id, url, password_file: file }) {
    clients.set(id, await connect(url, { credentials: file && (() => readFile(file, "utf8")) }));
  },
  cancel: ({ call }) => cancels.get(call).abort(),
  state: (_, lease) => ({ valid: lease.valid, remaining: lease.remainingMs / 1000 }),
  check: (_, lease) => lease.check(),
  downgrade: (_, lease) => lease.downgrade(),
  release: ({ wait }, lease) => lease.release({ wait }),
  block({ seconds }, lease) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
    return { valid: lease?.valid };
  },
  close: ({ client }) => clients.get(client).close(),

  get: on("cell", async (cell) => showEntry(await cell.get())),
  set: on("cell", (cell, { value, if_version, token }) =>
    cell.set(value, { ifVersion: if_version, token }),
  ),
  delete: on("cell", (cell, { if_version, token }) =>
    cell.delete({ ifVersion: if_version, token }),
  ),
  increment: on("cell", (cell) => cell.update((old) => String(Number(old?.text ?? 0) + 1))),
  watch: on("cell", async (cell, { id }) => {
    for await (const entry of cell.watch({ signal: signal(id) })) {
      say({ seen: id, item: showEntry(entry) });
    }
  }),
  leader: on("election", (election) => election.leader()),
  observe: on("election", async (election, { id }) => {
    for await (const item of election.observe({ signal: signal(id) })) say({ seen: id, item });
  }),
  count_down: on("latch", (latch, { key }) => latch.countDown({ key })),
  latch_remaining: on("latch", (latch) => latch.remaining()),
  latch_wait: on("latch", (latch, { id, timeout }) =>
    latch.wait({ timeoutMs: milliseconds(timeout), signal: signal(id) }),
  ),
  latch_delete: on("latch", (latch) => latch.delete()),
  stripe: ({ name, key, stripes }) => ({ result: stripe(name, key, stripes) }),

  inspect: ask(async (client, { name }) => (await client.inspect(name)).map(showClaim)),
  list: ask(async (client, { name }) => {
    const names = [];
    for await (const found of client.list(name)) names.push(found);
    return names;
  }),
  revoke: ask((client, { name, token, now }) => client.revoke(name, token, { now })),
  metrics: ask((client) => {
    const { renewalFailures: renewal_failures, wait, hold, ...counters } = client.metrics();
    return { ...counters, renewal_failures, wait: showHistogram(wait), hold: showHistogram(hold) };
  }),
};

createInterface({ input: process.stdin }).on("line", async (text) => {
  const line = JSON.parse(text);
  const started = now();
  let reply;
  try {
    reply = await ops[line.op](line, leases.get(line.lease));
  } catch (error) {
    if (!(error instanceof DlockError)) throw error;
    reply = { error: error.kind, message: error.message };
  }
  say({ ...reply, id: line.id, started, at: now() });
});
