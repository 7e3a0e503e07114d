// A driver for node-redlock's `using`, at its defaults: `connect`, `acquire`, `state` and `release`.

import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import Redlock from "redlock";

// It has no default, and this is the one in its README.
const DURATION_MS = 5000;

const now = () => Number(process.hrtime.bigint()) / 1e9;
const made = new Map();

const ops = {
  connect({ id, url }) {
    made.set(id, new Redlock([new Redis(url)]));
  },
  acquire: ({ id, client, name }) =>
    new Promise((granted, failed) => {
      const ended = made.get(client).using([name], DURATION_MS, (signal) => {
        granted({ token: 0 });
        return new Promise((leave) => made.set(id, { signal, leave, ended }));
      });
      ended.catch(failed);
    }),
  state: ({ lease }) => ({ valid: !made.get(lease).signal.aborted }),
  async release({ lease }) {
    made.get(lease).leave();
    await made.get(lease).ended;
  },
};

createInterface({ input: process.stdin }).on("line", async (text) => {
  const [line, started] = [JSON.parse(text), now()];
  const reply = await Promise.resolve(ops[line.op](line)).catch(({ name }) => ({ error: name }));
  console.log(JSON.stringify({ ...reply, id: line.id, started, at: now() }));
});
