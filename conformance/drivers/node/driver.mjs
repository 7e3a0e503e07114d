// The Node driver. conformance/README.md describes the lines that it obeys.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { connect, DlockError } from "libdlock";

const clients = new Map();
const leases = new Map();
const cancels = new Map();

const now = () => Number(process.hrtime.bigint()) / 1e9;
const say = (message) => console.log(JSON.stringify(message));
const milliseconds = (seconds) => (seconds === undefined ? undefined : seconds * 1000);

async function acquire({ id, op, client, name, timeout, max_hold, shared, limit, label, owner }) {
  cancels.set(id, new AbortController());
  const lease = await clients.get(client)[op === "try" ? "tryAcquire" : "acquire"](name, {
    timeoutMs: milliseconds(timeout),
    maxHoldMs: milliseconds(max_hold),
    shared,
    limit,
    label,
    owner: leases.get(owner)?.owner,
    signal: cancels.get(id).signal,
  });
  leases.set(id, lease);
  lease?.onLost(() => say({ lost: id, at: now() }));
  return { token: lease?.token ?? null };
}

const ops = {
  acquire,
  try: acquire,
  async connect({ id, url, password_file: file }) {
    clients.set(id, await connect(url, { credentials: file && (() => readFile(file, "utf8")) }));
  },
  cancel: ({ call }) => cancels.get(call).abort(),
  state: (_, lease) => ({ valid: lease.valid, remaining: lease.remainingMs / 1000 }),
  check: (_, lease) => lease.check(),
  release: ({ wait }, lease) => lease.release({ wait }),
  block({ seconds }) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
  },
  close: ({ client }) => clients.get(client).close(),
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
