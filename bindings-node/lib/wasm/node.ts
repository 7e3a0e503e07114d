// `libdlock/wasm` on Node, Deno and Bun.

import { Buffer } from "node:buffer";
import { hostname } from "node:os";
import process from "node:process";
import * as timers from "node:timers";
import { entry } from "../entry";
import { base64 } from "./bytes";
import { wasm } from "./instance";
import { dial } from "./sockets";

// Taken now, so that a test's fake timers do not stop renewals.
const { clearTimeout, setInterval, setTimeout } = timers;

/** Keeps the process alive while any client has a pending call. */
const anchor = setInterval(() => {}, 2 ** 30).unref();
let busyClients = 0;

function machine(): string {
  try {
    return hostname();
  } catch {
    // Deno asks for a permission, and the name is only shown.
    return "unknown";
  }
}

export { DlockError } from "../errors";
export const { Client, connect, setLogger, stripe } = entry(
  wasm({
    module: () => new WebAssembly.Module(Buffer.from(base64, "base64")),
    dial,
    identity: () => [machine(), process.pid],
    url: () => process.env.DLOCK_URL,
    after(milliseconds, task) {
      const timer = setTimeout(task, milliseconds).unref();
      return () => clearTimeout(timer);
    },
    keepAlive(pending) {
      busyClients += pending ? 1 : -1;
      if (busyClients > 0) anchor.ref();
      else anchor.unref();
    },
  }),
);
