import { Cell } from "./cell";
import type { Dispatcher } from "./dispatcher";
import { Election } from "./election";
import { Latch } from "./latch";
import { Lease } from "./lease";
import { Link } from "./link";
import { type Claim, inspect, list, type Metrics, metrics, revoke } from "./operator";
import {
  type AcquireOptions,
  type CallOptions,
  type ClientOptions,
  callback,
  checked,
  milliseconds,
  type OnceOptions,
  type RevokeOptions,
  type TryOptions,
  text,
  toNames,
  toSettings,
  toTerms,
  withMode,
  wrongType,
} from "./options";
import { type Body, scope } from "./scope";

/** Lock names in an array, a set or the like, but not a bare string. */
export type Names = Iterable<string> & object;

/** A handle to a lock store. */
export class BaseClient implements AsyncDisposable {
  readonly #link: Link;

  /** @internal */
  constructor(dispatcher: Dispatcher, url: string | URL | undefined, options: ClientOptions = {}) {
    this.#link = new Link(dispatcher);
    const { core, handle } = this.#link;
    const address =
      url == null ? undefined : text("the address", url instanceof URL ? url.href : url);
    const settings = toSettings(options);
    const credentials = callback("credentials", options?.credentials);
    const asks = credentials !== undefined;
    dispatcher.guard((client) => core.open(client, address, settings, asks), handle);
    if (asks) dispatcher.serve(handle, credentials);
    dispatcher.collector.addClient(handle, this.#link);
  }

  /** Connects now, retrying transient failures until the connect timeout. */
  async ready(): Promise<this> {
    const { dispatcher, core, handle } = this.#link;
    await dispatcher.call((tag) => core.connect(tag, handle));
    return this;
  }

  /** Waits for `name`, in arrival order. Rejects with `Timeout` if it stays busy. */
  acquire(name: string, options?: AcquireOptions): Promise<Lease> {
    return this.#acquire(name, false, options) as Promise<Lease>;
  }

  /** Asks for `name` once. `null` means busy, and never unreachable. */
  tryAcquire(name: string, options?: TryOptions): Promise<Lease | null> {
    return this.#acquire(name, true, options);
  }

  /** Runs `body` under the lock. Rejects with its error, or else with `LockLost` if the lease lapsed. */
  withLock<T>(name: string, body: Body<T>, options?: AcquireOptions): Promise<T>;
  withLock<T>(name: string, options: AcquireOptions, body: Body<T>): Promise<T>;
  withLock<T>(name: string, second: Body<T> | AcquireOptions, third?: Body<T> | AcquireOptions) {
    return scope<T, AcquireOptions>(second, third, (options) => this.acquire(name, options));
  }

  /** Like `withLock`, but shared with other readers. */
  async withReadLock<T>(name: string, body: Body<T>, options?: AcquireOptions): Promise<T> {
    return this.withLock(name, body, withMode(options, { shared: true }));
  }

  /** Like `withLock`, but takes one of `limit` permits. */
  async withSemaphore<T>(
    name: string,
    limit: number,
    body: Body<T>,
    options?: AcquireOptions,
  ): Promise<T> {
    if (limit == null) throw wrongType("limit", "an integer", limit);
    return this.withLock(name, body, withMode(options, { limit }));
  }

  /** Waits for all of `names` under one timeout, free of deadlock whatever their order. */
  lockAll(names: Names, options?: AcquireOptions): Promise<Lease> {
    return this.#lockAll(names, false, options) as Promise<Lease>;
  }

  /** Asks for all of `names` once. `null` means that one is busy. */
  tryLockAll(names: Names, options?: TryOptions): Promise<Lease | null> {
    return this.#lockAll(names, true, options);
  }

  /** Like `withLock`, but under all of `names`. */
  withLockAll<T>(names: Names, body: Body<T>, options?: AcquireOptions): Promise<T>;
  withLockAll<T>(names: Names, options: AcquireOptions, body: Body<T>): Promise<T>;
  withLockAll<T>(names: Names, second: Body<T> | AcquireOptions, third?: Body<T> | AcquireOptions) {
    return scope<T, AcquireOptions>(second, third, (options) => this.lockAll(names, options));
  }

  /** Lets one caller run the job `name`. `null` means that it is running, or in its cooldown. */
  once(name: string, options: OnceOptions): Promise<Lease | null> {
    const { core, handle } = this.#link;
    return this.#link.claim(name, options?.signal, (tag) => {
      const terms = checked(options, ["cooldownMs", "maxHoldMs", "label", "signal"]);
      const cooldownMs = milliseconds("cooldownMs", terms.cooldownMs);
      core.once(tag, handle, text("the lock name", name), cooldownMs, terms);
    });
  }

  /** Like `withLock`, under the lease from `once`. Without one, skips `body` and gives `null`. */
  withOnce<T>(name: string, body: Body<T>, options: OnceOptions): Promise<T | null>;
  withOnce<T>(name: string, options: OnceOptions, body: Body<T>): Promise<T | null>;
  withOnce<T>(name: string, second: Body<T> | OnceOptions, third: Body<T> | OnceOptions) {
    return scope<T, OnceOptions>(second, third, (options) => this.once(name, options));
  }

  /** The cell `name`. Cells and locks have separate names. */
  cell(name: string): Cell {
    return new Cell(this.#link, name);
  }

  /** The election on the lock `name`. */
  election(name: string): Election {
    return new Election(this.#link, name);
  }

  /** The latch `name`. All who use it must give the same `count`. */
  latch(name: string, count: number): Latch {
    return new Latch(this.#link, name, count);
  }

  /** The first 1,000 claims on the lock `name`: holders, and then waiters in their order. */
  inspect(name: string, options?: CallOptions): Promise<Claim[]> {
    return inspect(this.#link, name, options);
  }

  /**
   * Yields the names of the locks in use that start with `prefix`, reading a page at a time. They
   * are in no order. One that comes or goes meanwhile may be missed, or be given twice.
   */
  list(prefix = "", options?: CallOptions): AsyncIterableIterator<string> {
    return list(this.#link, prefix, options);
  }

  /**
   * Takes the lock `name` from the holder with `token`. `false` means that there is none. The next
   * in line is granted once the holder has been told, or its lease has run out.
   */
  revoke(name: string, token: number, options?: RevokeOptions): Promise<boolean> {
    return revoke(this.#link, name, token, options);
  }

  /** A snapshot, which asks nothing of the store. It is zero once the client is closed. */
  metrics(): Metrics {
    return metrics(this.#link);
  }

  /** Invalidates every lease, then releases them. Waiting and later calls reject with `Closed`. */
  close(): Promise<void> {
    const { dispatcher, core, handle } = this.#link;
    return dispatcher.call((tag) => core.close(tag, handle));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #acquire(name: string, tries: boolean, options?: AcquireOptions): Promise<Lease | null> {
    const link = this.#link;
    return link.claim(name, options?.signal, (tag) => {
      const terms = toTerms(options, tries);
      link.core.acquire(tag, link.handle, text("the lock name", name), tries, terms);
    });
  }

  async #lockAll(names: Names, tries: boolean, options?: AcquireOptions): Promise<Lease | null> {
    const link = this.#link;
    const all = toNames(names);
    const lease = await link.claim(all[0] as string, options?.signal, (tag) =>
      link.core.lockAll(tag, link.handle, all, tries, toTerms(options, tries)),
    );
    if (lease !== null) Lease.readTokens(lease);
    return lease;
  }
}
