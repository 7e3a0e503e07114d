import { Dispatcher } from "../dispatcher";
import type { Build } from "../entry";
import { DlockError } from "../errors";
import type { Log } from "../log";
import { date, now } from "./clock";
import { type Addon, type AddonClass, instantiate } from "./glue";
import { Loop } from "./loop";
import type { Dial, Runtime } from "./runtime";
import { overStreams } from "./streams";

/** What methods return after a panic. The others throw. */
const WRECKED: Partial<Record<keyof Addon, number | boolean | null>> = {
  remaining: 0,
  drain: 0,
  cancel: false,
  answer: null,
  awaitRequest: null,
  watch: null,
  forget: null,
  run: null,
  elapsed: null,
  opened: null,
  received: null,
  failed: null,
};
const OF_A_LEASE: string[] = ["check", "release", "releaseNow"] satisfies (keyof Addon)[];

/** Each copy of the module numbers its owners apart from the others, and from the add-on. */
const OWNERS_EACH = 2 ** 44;
let instances = 0;

/** One copy of the module and its memory, which all clients share until it panics. */
class Instance {
  isWrecked = false;
  readonly common: Dispatcher;
  readonly #runtime: Runtime;
  readonly #log: Log;
  readonly #Addon: AddonClass;
  readonly #loops = new Map<number, WeakRef<Loop>>();
  #lastId = 0;

  constructor(runtime: Runtime, log: Log) {
    this.#runtime = runtime;
    this.#log = log;
    const loop = (id: number) => this.#loops.get(id)?.deref();
    let drainLogs: () => void;
    this.#Addon = instantiate(runtime.module(), {
      now,
      date,
      first_owner: () => ++instances * OWNERS_EACH,
      random: (bytes: Uint8Array<ArrayBuffer>) => crypto.getRandomValues(bytes),
      exception: (code: string, message: string) => ({ code, message }),
      panicked: (message: string) => this.#wreck(message),
      wake: (id: number) => (id === 0 ? void Promise.resolve().then(drainLogs) : loop(id)?.wake()),
      alarm: (id: number, at?: number) => loop(id)?.alarm(at),
      connect: (id: number, stream: number, json: string) =>
        loop(id)?.connect(stream, JSON.parse(json)),
      write: (id: number, stream: number, bytes: Uint8Array) => loop(id)?.write(stream, bytes),
      close: (id: number, stream: number) => loop(id)?.close(stream),
      gone: (id: number) => this.#loops.delete(id),
    });
    // This one has no client, so it has no loop and belongs to no request.
    const load = (ring: () => void) => {
      drainLogs = ring;
      return new this.#Addon(0, "", 0, false);
    };
    this.common = new Dispatcher({ load, keepAlive() {}, later() {} }, log);
    this.common.core.receiveLogs();
  }

  open(dial: Dial): Dispatcher {
    const admit = this.#runtime.confine?.();
    const [id, runtime] = [++this.#lastId, this.#runtime];
    const addon = new this.#Addon(id, ...runtime.identity(), runtime.clockLags === true);
    const loop = new Loop(addon, runtime, dial, this.#log, admit);
    this.#loops.set(id, new WeakRef(loop));
    return loop.dispatcher;
  }

  /** WebAssembly cannot unwind, so nothing in its memory can be trusted after a panic. */
  #wreck(panic: string): never {
    this.isWrecked = true;
    const error = new DlockError("Internal", `a bug in dlock, so make a new client: ${panic}`);
    const loss = new DlockError("LockLost", "the lock is not held: dlock hit an internal error");
    const methods = this.#Addon.prototype as unknown as Record<string, () => unknown>;
    for (const name of Object.getOwnPropertyNames(methods)) {
      methods[name] = () => {
        if (name in WRECKED) return WRECKED[name as keyof Addon];
        throw OF_A_LEASE.includes(name) ? loss : error;
      };
    }
    Promise.resolve().then(() => {
      this.#log.write("error", `every lease is lost: ${error.message}`);
      for (const loop of this.#loops.values()) loop.deref()?.wreck(error, loss);
    });
    throw error;
  }
}

/** @internal */
export function wasm(runtime: Runtime): Build {
  let instance: Instance | undefined;
  const current = (log: Log) => {
    if (instance === undefined || instance.isWrecked) instance = new Instance(runtime, log);
    return instance;
  };
  return {
    common: (log) => current(log).common,
    forClient: (log, transport) =>
      current(log).open(transport ? overStreams(transport) : runtime.dial),
    url: runtime.url,
  };
}
