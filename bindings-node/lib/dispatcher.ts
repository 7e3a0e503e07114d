import { onAbort } from "./abort";
import { Collector } from "./collector";
import { type Core, News, type Platform } from "./core";
import { cancelled, DlockError, type ErrorKind, fromCore, show } from "./errors";
import type { Log, Logger } from "./log";
import type { Claim, Page } from "./operator";
import { type CredentialsCallback, toCredentials } from "./options";
import { Table } from "./table";
import { Entry, type Leader } from "./values";

/** @internal What a call yields. A grant is its token. */
export type Outcome = null | number | Entry | Leader | Claim[] | Page;

/** @internal Awaits one tag. Only a grant has an owner. */
export interface Waiter {
  done(outcome: Outcome, owner: number): void;
  failed(error: DlockError): void;
}

/** Small, since WebAssembly copies the whole array in and out. */
const BATCH = 32;

/** @internal Hands the core's news to whoever awaits it. */
export class Dispatcher {
  readonly core: Core;
  readonly collector: Collector;
  readonly log: Log;
  readonly #platform: Platform;
  readonly #calls = new Table<Waiter>();
  /** Unlike calls, these do not keep the process alive. */
  readonly #watches = new Map<number, Waiter>();
  readonly #records = new Float64Array(BATCH * 4);
  #lastNumber = 0;

  constructor(platform: Platform, log: Log) {
    this.log = log;
    this.#platform = platform;
    this.core = platform.load(() => this.#drain());
    this.collector = new Collector(this.core, platform);
  }

  /** Throws if no call can be made from here. */
  admit(): void {
    this.#platform.admit?.();
  }

  nextNumber(): number {
    return ++this.#lastNumber;
  }

  /** Records who awaits a call that the core has just taken. */
  expect(tag: number, waiter: Waiter): void {
    if (this.#calls.size === 0) this.#platform.keepAlive(true);
    this.#calls.add(tag, waiter);
  }

  /** Starts a call that yields nothing. */
  call(start: (tag: number) => void): Promise<void> {
    return new Promise((resolve, failed) => {
      const tag = this.nextNumber();
      this.admit();
      this.guard(start, tag);
      this.expect(tag, { done: () => resolve(), failed });
    });
  }

  /** Starts a call that yields anything but a lease. */
  ask<T extends Outcome>(start: (tag: number) => void, signal?: AbortSignal): Promise<T> {
    if (signal?.aborted) return Promise.reject(cancelled(signal));
    const tag = this.nextNumber();
    const answer = new Promise<T>((resolve, failed) => {
      this.admit();
      this.guard(start, tag);
      this.expect(tag, { done: (outcome) => resolve(outcome as T), failed });
    });
    return this.abortable(tag, answer, signal);
  }

  /** Has `signal` cancel the call, until its `outcome` settles. */
  abortable<T>(tag: number, outcome: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    if (signal == null) return outcome;
    return outcome.finally(onAbort(signal, () => this.cancel(tag, cancelled(signal))));
  }

  cancel(tag: number, error: DlockError): void {
    if (this.core.cancel(tag)) this.#take(tag)?.failed(error);
  }

  watch(lease: number, lost: (error: DlockError) => void): void {
    const tag = this.nextNumber();
    this.core.watch(tag, lease);
    this.#watches.set(tag, { done() {}, failed: lost });
  }

  /** Runs `callback` each time that a client wants credentials. */
  serve(client: number, callback: CredentialsCallback): void {
    const tag = this.nextNumber();
    const answer = async () => {
      try {
        const { username, password } = toCredentials(await callback());
        this.core.answer(client, username, password);
      } catch (error) {
        this.core.answer(client, undefined, undefined, show(error));
      }
      this.serve(client, callback);
    };
    this.core.awaitRequest(tag, client);
    this.#watches.set(tag, { done: () => void answer(), failed() {} });
  }

  /** Calls the core, and turns what it throws into a `DlockError`. */
  guard<T, R>(action: (argument: T) => R, argument: T): R {
    try {
      return action(argument);
    } catch (error) {
      throw fromCore(error);
    }
  }

  /** Ends every call and watch, when the core no longer can. */
  failAll(error: DlockError, loss: DlockError): void {
    if (this.#calls.size > 0) this.#platform.keepAlive(false);
    this.#calls.drain((call) => call.failed(error));
    for (const tag of this.#watches.keys()) this.#take(tag)?.failed(loss);
  }

  #take(tag: number): Waiter | undefined {
    const call = this.#calls.take(tag);
    if (call === undefined) {
      const watch = this.#watches.get(tag);
      this.#watches.delete(tag);
      return watch;
    }
    if (this.#calls.size === 0) this.#platform.keepAlive(false);
    return call;
  }

  #outcome(kind: number | undefined, first: number, second: number): Outcome {
    if (kind === News.Done) return null;
    if (kind === News.Granted || kind === News.Number) return first;
    if (kind === News.Entry) return new Entry(this.core.takeBytes(), first, second);
    if (kind === News.Leader) return { value: this.core.takeText(), token: first };
    return JSON.parse(this.core.takeText());
  }

  #drain(): void {
    const { core } = this;
    const records = this.#records;
    let count: number;
    do {
      count = core.drain(records);
      for (let at = 0; at < count * 4; at += 4) {
        const kind = records[at];
        const tag = records[at + 1] as number;
        if (kind === News.Log) {
          this.log.write(core.takeText() as keyof Logger, core.takeText());
        } else if (kind === News.Failed) {
          const error = new DlockError(core.takeText() as ErrorKind, core.takeText());
          this.#take(tag)?.failed(error);
        } else {
          const second = records[at + 3] as number;
          // Read even if nobody waits, or its text or bytes would go to the next record.
          const outcome = this.#outcome(kind, records[at + 2] as number, second);
          this.#take(tag)?.done(outcome, second);
        }
      }
    } while (count === BATCH);
  }
}
