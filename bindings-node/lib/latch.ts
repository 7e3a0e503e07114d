import type { Link } from "./link";
import {
  type CallOptions,
  type CountDownOptions,
  checked,
  integer,
  text,
  type WaitOptions,
} from "./options";

/** Lets callers wait until `count` others have arrived. It stays open until it is deleted. */
export class Latch {
  /** The latch's name, without the client's prefix. */
  readonly name: string;
  /** How many arrivals open it. */
  readonly count: number;
  readonly #link: Link;

  /** @internal */
  constructor(link: Link, name: string, count: number) {
    this.name = text("the latch name", name);
    this.count = integer("count", count);
    this.#link = link;
  }

  /** Counts one arrival, and gives how many are left. */
  async countDown(options?: CountDownOptions): Promise<number> {
    const { key, signal } = checked(options, ["key", "signal"]);
    const { dispatcher, core, handle } = this.#link;
    const start = (tag: number) => core.countDown(tag, handle, this.name, this.count, key);
    return dispatcher.ask<number>(start, signal);
  }

  /** How many have yet to arrive. */
  async remaining(options?: CallOptions): Promise<number> {
    const { signal } = checked(options, ["signal"]);
    const { dispatcher, core, handle } = this.#link;
    const start = (tag: number) => core.latchRemaining(tag, handle, this.name, this.count);
    return dispatcher.ask<number>(start, signal);
  }

  /** Resolves once all have arrived, or rejects with `Timeout`. */
  async wait(options?: WaitOptions): Promise<void> {
    const { timeoutMs, signal } = checked(options, ["timeoutMs", "signal"]);
    const { dispatcher, core, handle } = this.#link;
    const start = (tag: number) => core.latchWait(tag, handle, this.name, this.count, timeoutMs);
    await dispatcher.ask(start, signal);
  }

  /** Starts the name again from `count`. A waiter that has not yet seen it open goes on waiting. */
  async delete(options?: CallOptions): Promise<void> {
    const { signal } = checked(options, ["signal"]);
    const { dispatcher, core, handle } = this.#link;
    await dispatcher.ask((tag) => core.latchDelete(tag, handle, this.name, this.count), signal);
  }
}
