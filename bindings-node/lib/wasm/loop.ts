import type { Core, Platform } from "../core";
import { Dispatcher } from "../dispatcher";
import { DlockError, show } from "../errors";
import type { Log } from "../log";
import type { Target } from "../transport";
import { now } from "./clock";
import type { Addon } from "./glue";
import type { Connection, Dial, Runtime } from "./runtime";

/** `memory:` never waits, so after this many turns in a row, the event loop gets one. */
const MOST_TURNS = 256;
/**
 * An alarm that is this many milliseconds late shows that the event loop was blocked. No turn is
 * taken until the replies that came meanwhile have been read, or their servers would seem silent.
 */
const LATE = 2;
const LONGEST_DELAY = 2 ** 30;

const ignore = () => {};

/**
 * @internal Runs one client's core on the event loop, with its timer and its connections.
 *
 * Only they and the client refer to it. So if a runtime discards them all, it is collected.
 */
export class Loop implements Platform {
  readonly dispatcher: Dispatcher;
  readonly admit: () => void;
  readonly #addon: Addon;
  readonly #runtime: Runtime;
  readonly #dial: Dial;
  readonly #connections = new Map<number, Connection>();
  #drain = ignore;
  #cancelAlarm = ignore;
  #resume = ignore;
  #lateAt = Number.POSITIVE_INFINITY;
  #isDue = false;
  #turns = 0;

  constructor(addon: Addon, runtime: Runtime, dial: Dial, log: Log, admit = ignore) {
    this.admit = admit;
    this.#addon = addon;
    this.#runtime = runtime;
    this.#dial = dial;
    this.dispatcher = new Dispatcher(this, log);
    this.#rest();
  }

  load(ring: () => void): Core {
    this.#drain = ring;
    return this.#addon;
  }

  keepAlive(pending: boolean): void {
    this.#runtime.keepAlive?.(pending);
  }

  later(task: () => void, milliseconds: number): void {
    this.#runtime.after(milliseconds, task);
  }

  wake(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#resume();
  }

  alarm(at = Number.POSITIVE_INFINITY): void {
    this.#cancelAlarm();
    this.#lateAt = at + LATE;
    if (at === Number.POSITIVE_INFINITY) return;
    const ring = () => {
      this.#addon.elapsed();
      this.#turn();
    };
    const delay = Math.min(Math.max(1, Math.ceil(at - now())), LONGEST_DELAY);
    this.#cancelAlarm = this.#runtime.after(delay, () => {
      if (now() > this.#lateAt) this.#cancelAlarm = this.#runtime.after(1, ring);
      else ring();
    });
  }

  connect(stream: number, target: Target): void {
    const addon = this.#addon;
    const connection = this.#dial(target, {
      opened: () => addon.opened(stream),
      received: (bytes) => {
        this.#isDue = true;
        addon.received(stream, bytes);
        this.#turn();
      },
      failed(cause) {
        const message = cause instanceof Error ? cause.message : "";
        const kind = cause instanceof DlockError ? cause.kind : undefined;
        addon.failed(stream, String(message) || show(cause), kind);
      },
    });
    this.#connections.set(stream, connection);
  }

  write(stream: number, bytes: Uint8Array): void {
    this.#connections.get(stream)?.write(bytes);
  }

  close(stream: number): void {
    this.#connections.get(stream)?.close();
    this.#connections.delete(stream);
  }

  wreck(error: DlockError, loss: DlockError): void {
    this.#cancelAlarm();
    for (const stream of this.#connections.keys()) this.close(stream);
    this.dispatcher.failAll(error, loss);
  }

  /** The promise is made here, so that on Workers the turn runs in this client's own request. */
  #rest(): void {
    new Promise<void>((resume) => {
      this.#resume = resume;
    }).then(() => {
      this.#rest();
      if (this.#turns < MOST_TURNS) return this.#turn(this.#turns + 1);
      this.#runtime.after(0, () => this.#turn());
    });
  }

  #turn(turns = 0): void {
    this.#turns = turns;
    if (now() > this.#lateAt) return;
    try {
      this.#addon.run();
      this.#isDue = false;
      this.#drain();
    } catch (error) {
      // A panic, which every caller is told of.
      if (!(error instanceof DlockError)) throw error;
    }
  }
}
