import type { Core } from "./core";
import type { Dispatcher } from "./dispatcher";
import { cancelled, fromCore } from "./errors";
import { Lease } from "./lease";

/**
 * @internal A client as the core knows it. The core keeps the client until this is collected, so
 * everything that is made from a client refers to it.
 */
export class Link {
  readonly dispatcher: Dispatcher;
  readonly core: Core;
  readonly handle: number;

  constructor(dispatcher: Dispatcher) {
    this.dispatcher = dispatcher;
    this.core = dispatcher.core;
    this.handle = dispatcher.nextNumber();
  }

  /** Starts a call that may yield a lease on `name`. `start` must check the signal's type. */
  claim(
    name: string,
    signal: AbortSignal | undefined,
    start: (tag: number) => void,
  ): Promise<Lease | null> {
    const { dispatcher } = this;
    const tag = dispatcher.nextNumber();
    try {
      if (signal?.aborted === true) throw cancelled(signal);
      dispatcher.admit();
      start(tag);
    } catch (error) {
      return Promise.reject(fromCore(error));
    }
    const granted = new Promise<Lease | null>((resolve, failed) => {
      const done = (token: unknown, owner: number) => {
        if (typeof token !== "number") return resolve(null);
        const lease = new Lease(dispatcher, this, tag, name, token, owner);
        dispatcher.collector.addLease(tag, lease);
        resolve(lease);
      };
      dispatcher.expect(tag, { done, failed });
    });
    return dispatcher.abortable(tag, granted, signal);
  }
}
