import type { Dispatcher } from "./dispatcher";
import { DlockError, show } from "./errors";
import { Owner, wrongType } from "./options";

/** A held lock. It renews itself until it is released or lost, even if it is collected. */
export class Lease implements AsyncDisposable {
  /** The lock's name, without the client's prefix. Of several, the first that was given. */
  readonly name: string;
  /** The fencing token: above that of every earlier conflicting grant. */
  readonly token: number;
  readonly #dispatcher: Dispatcher;
  readonly #handle: number;
  /** Keeps the client from being collected. */
  readonly #client: object;
  #owner: number | Owner;
  #tokens: ReadonlyMap<string, number> | undefined;
  #released = false;
  #loss: AbortController | undefined;

  /** @internal */
  constructor(
    dispatcher: Dispatcher,
    client: object,
    handle: number,
    name: string,
    token: number,
    owner: number,
  ) {
    this.name = name;
    this.token = token;
    this.#dispatcher = dispatcher;
    this.#client = client;
    this.#handle = handle;
    this.#owner = owner;
  }

  /** @internal */
  static client(lease: Lease): object {
    return lease.#client;
  }

  /** @internal For a lease on several names, before its release makes the core forget them. */
  static readTokens(lease: Lease): void {
    lease.#tokens = new Map(JSON.parse(lease.#dispatcher.core.tokens(lease.#handle)));
  }

  /** Each name with its token, in the order in which they were given. */
  get tokens(): ReadonlyMap<string, number> {
    this.#tokens ??= new Map([[this.name, this.token]]);
    return this.#tokens;
  }

  /** The handle with which to re-enter this lock. */
  get owner(): Owner {
    if (typeof this.#owner === "number") this.#owner = new Owner(this.#owner);
    return this.#owner;
  }

  /** Whether the lock is still held. This turns false before a rival can be granted, and stays so. */
  get valid(): boolean {
    return this.remainingMs > 0;
  }

  /** How long the lease stays valid if no further renewal succeeds. */
  get remainingMs(): number {
    return this.#dispatcher.core.remaining(this.#handle);
  }

  /** Throws `LockLost` unless the lease is valid. */
  check(): void {
    if (this.#released) {
      throw new DlockError("LockLost", `the lock ${JSON.stringify(this.name)} has been released`);
    }
    this.#dispatcher.guard((handle) => this.#dispatcher.core.check(handle), this.#handle);
  }

  /** Aborts, with a `LockLost` error as its reason, when the lease is lost. A release does not. */
  get signal(): AbortSignal {
    if (this.#loss === undefined) {
      this.#loss = new AbortController();
      // Bound, since a closure here would keep the lease from being collected.
      if (!this.#released) this.#dispatcher.watch(this.#handle, this.#loss.abort.bind(this.#loss));
    }
    // After a blocked loop, the news of a loss may still be on its way.
    if (!this.#released && !this.valid) {
      try {
        this.check();
      } catch (error) {
        this.#loss.abort(error);
      }
    }
    return this.#loss.signal;
  }

  /** Calls `callback` if the lease is lost before its release. What it throws is logged. */
  onLost(callback: (error: DlockError) => unknown): void {
    if (typeof callback !== "function") throw wrongType("the callback", "a function", callback);
    const { signal } = this;
    const run = () =>
      Promise.resolve(signal.reason)
        .then(callback)
        .catch((error) =>
          this.#dispatcher.log.write("error", `a loss callback threw: ${show(error)}`),
        );
    if (signal.aborted) run();
    else signal.addEventListener("abort", run, { once: true });
  }

  /**
   * Turns an exclusive lease into a shared one, with the same token and nobody in between. From this
   * call on, count it as shared, even if it rejects with `Unavailable`.
   */
  async downgrade(): Promise<void> {
    this.check();
    await this.#dispatcher.call((tag) => this.#dispatcher.core.downgrade(tag, this.#handle));
  }

  /**
   * Releases the lock; a second call does nothing. Rejects with `LockLost` if it had lapsed.
   * With `wait: false`, resolves without the store's answer.
   */
  release(options?: { wait?: boolean }): Promise<void> {
    if (this.#released) return Promise.resolve();
    const dispatcher = this.#dispatcher;
    try {
      dispatcher.admit();
    } catch (error) {
      return Promise.reject(error);
    }
    this.#released = true;
    dispatcher.collector.removeLease(this.#handle, this);
    if (options?.wait !== false) {
      return dispatcher.call((tag) => dispatcher.core.release(tag, this.#handle));
    }
    return new Promise((resolve) => {
      resolve(dispatcher.guard((handle) => dispatcher.core.releaseNow(handle), this.#handle));
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}
