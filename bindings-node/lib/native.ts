import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { Addon } from "./addon";
import type { Platform } from "./core";
import { DlockError } from "./errors";

/** Opens the add-on for this machine. Its folders are named like `linux-x64-gnu`. */
function openAddon(): typeof Addon {
  // A bundle that is an ES module has no __dirname.
  const folder = typeof __dirname === "string" && join(__dirname, "..", "prebuilds");
  if (!folder || !existsSync(folder)) {
    const cure = 'if it is bundled, mark "libdlock" as external';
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
  throw new DlockError("Unsupported", `libdlock cannot run on ${machine}: ${problems.join("; ")}`);
}

/** Not a timer, which a test's fake clock could replace. */
let anchor: MessagePort | undefined;

/** @internal */
export const native: Platform = {
  load: (ring) => new (openAddon())(ring),
  keepAlive(pending) {
    anchor ??= new MessageChannel().port1;
    if (pending) anchor.ref();
    else anchor.unref();
  },
  later: (task, milliseconds) => void setTimeout(task, milliseconds).unref(),
};
