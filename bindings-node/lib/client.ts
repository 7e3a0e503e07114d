import { onAbort } from "./abort";
import type { Dispatcher } from "./dispatcher";
import { cancelled, fromCore } from "./errors";
import { Lease } from "./lease";
import {
  type AcquireOptions,
  type ClientOptions,
  type TryOptions,
  text,
  toSettings,
  toTerms,
  withMode,
  wrongType,
} from "./options";

/** The work done under a lock. */
export type Body<T> = (lease: Lease) => T | PromiseLike<T>;

/** A handle to a lock store. */
export class BaseClient implements AsyncDisposable {
  readonly #dispatcher: Dispatcher;
  readonly #handle: number;

  /** @internal */
  constructor(dispatcher: Dispatcher, url: string | URL | undefined, options: ClientOptions = {}) {
    this.#dispatcher = dispatcher;
    this.#handle = dispatcher.nextNumber();
    const address =
      url == null ? undefined : text("the address", url instanceof URL ? url.href : url);
    const settings = toSettings(options);
    const credentials = options?.credentials;
    const asks = credentials != null;
    if (asks && typeof credentials !== "function")
      throw wrongType("credentials", "a function", credentials);
    dispatcher.guard(
      (handle) => dispatcher.core.open(handle, address, settings, asks),
      this.#handle,
    );
    if (asks) dispatcher.serve(this.#handle, credentials);
    dispatcher.collector.addClient(this.#handle, this);
  }

  /** Connects now, retrying transient failures until the connect timeout. */
  async ready(): Promise<this> {
    await this.#dispatcher.call((tag) => this.#dispatcher.core.connect(tag, this.#handle));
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
  async withLock<T>(
    name: string,
    second: Body<T> | AcquireOptions,
    third?: Body<T> | AcquireOptions,
  ): Promise<T> {
    const [body, options] = typeof second === "function" ? [second, third] : [third, second];
    if (typeof body !== "function") throw wrongType("the body", "a function", body);
    const lease = await this.acquire(name, options as AcquireOptions | undefined);
    let result: T;
    try {
      // Grants come in batches, and an earlier body may have blocked or closed the client.
      lease.check();
      result = await body(lease);
    } catch (error) {
      await lease.release().catch(() => {});
      throw error;
    }
    await lease.release();
    return result;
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

  /** Invalidates every lease, then releases them. Waiting and later calls reject with `Closed`. */
  close(): Promise<void> {
    return this.#dispatcher.call((tag) => this.#dispatcher.core.close(tag, this.#handle));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #acquire(name: string, tries: boolean, options?: AcquireOptions): Promise<Lease | null> {
    const dispatcher = this.#dispatcher;
    const tag = dispatcher.nextNumber();
    const signal = options?.signal;
    try {
      const terms = options === undefined ? undefined : toTerms(options, tries);
      if (signal?.aborted) throw cancelled(signal);
      dispatcher.core.acquire(tag, this.#handle, text("the lock name", name), tries, terms);
    } catch (error) {
      return Promise.reject(fromCore(error));
    }
    const granted = new Promise<Lease | null>((resolve, failed) => {
      const done = (token: number, owner: number) => {
        if (token === 0) return resolve(null);
        const lease = new Lease(dispatcher, this, tag, name, token, owner);
        dispatcher.collector.addLease(tag, lease);
        resolve(lease);
      };
      dispatcher.expect(tag, { done, failed });
    });
    if (signal == null) return granted;
    return granted.finally(onAbort(signal, () => dispatcher.cancel(tag, cancelled(signal))));
  }
}
