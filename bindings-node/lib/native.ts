import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { Addon } from "./addon";
import type { Platform } from "./core";
import { Dispatcher } from "./dispatcher";
import type { Build } from "./entry";
import { DlockError } from "./errors";

/** Opens the add-on for this machine. Its folders are named like `linux-x64-gnu`. */
function openAddon(): typeof Addon {
  // A bundle that is an ES module has no __dirname.
  const folder = typeof __dirname === "string" && join(__dirname, "..", "prebuilds");
  if (!folder || !existsSync(folder)) {
    const cure = 'if it is bundled, mark "libdlock" as external, or use "libdlock/wasm"';
    throw new DlockError("Unsupported", `libdlock cannot find its prebuilds folder; ${cure}`);
  }
  const machine = `${process.platform}-${process.arch}`;
  const builds = readdirSync(folder);
  const problems = [`it has builds for ${builds.join(", ")}`];
  for (const build of builds.filter((name) => `${name}-`.startsWith(`${machine}-`))) {
    const module = { exports: {} as { Addon: typeof Addon } };
    try {
      process.dlopen(module, join(folder, build, "dlock.node"));
      return module.exports.Addon;
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  problems.push('"libdlock/wasm" runs anywhere, and renews on the event loop');
  throw new DlockError("Unsupported", `libdlock cannot run on ${machine}: ${problems.join("; ")}`);
}

/** Not a timer, which a test's fake clock could replace. */
let anchor: MessagePort | undefined;

const platform: Platform = {
  load: (ring) => new (openAddon())(ring),
  keepAlive(pending) {
    anchor ??= new MessageChannel().port1;
    if (pending) anchor.ref();
    else anchor.unref();
  },
  later: (task, milliseconds) => void setTimeout(task, milliseconds).unref(),
};

let loaded: Dispatcher | undefined;

/** @internal */
export const native: Build = {
  common: (log) => (loaded ??= new Dispatcher(platform, log)),
  forClient(log, transport) {
    if (transport === undefined) return this.common(log);
    throw new DlockError("Unsupported", 'only "libdlock/wasm" takes a transport');
  },
  // A worker's environment is its own, and the core sees only the process's.
  url: () => process.env.DLOCK_URL,
};
