import { follow } from "./follow";
import type { Link } from "./link";
import { type CallOptions, checked, text, type WriteOptions, wrongType } from "./options";
import { bytes, type Entry, type Value } from "./values";

/** A small versioned value, which is only as durable as its store. */
export class Cell {
  /** The cell's name, without the client's prefix. */
  readonly name: string;
  readonly #link: Link;

  /** @internal */
  constructor(link: Link, name: string) {
    this.name = text("the cell name", name);
    this.#link = link;
  }

  /** Reads the cell. `null` means that it has no value. */
  async get(options?: CallOptions): Promise<Entry | null> {
    const { signal } = checked(options, ["signal"]);
    const { dispatcher, core, handle } = this.#link;
    return dispatcher.ask<Entry | null>((tag) => core.read(tag, handle, this.name), signal);
  }

  /**
   * Writes `value`, and gives the new version. Rejects with `Conflict` if a condition fails.
   * After `Unavailable` or an abort the write may have landed, once.
   */
  async set(value: Value, options?: WriteOptions): Promise<number> {
    return this.#write(bytes("the value", value), options);
  }

  /** Removes the value; having none is no conflict. With a token, the cell keeps its fence. */
  async delete(options?: WriteOptions): Promise<void> {
    await this.#write(undefined, options);
  }

  /**
   * Writes what `change` makes of the present entry, and calls it again whenever another writer
   * came first. Gives the new version. If `change` throws, nothing is written.
   */
  async update(
    change: (entry: Entry | null) => Value | PromiseLike<Value>,
    options?: CallOptions,
  ): Promise<number> {
    if (typeof change !== "function") throw wrongType("the update", "a function", change);
    const { signal } = checked(options, ["signal"]);
    const { dispatcher, core, handle } = this.#link;
    let seen: Entry | null | number = await this.get({ signal });
    while (typeof seen !== "number") {
      const version = seen?.version ?? 0;
      const value = bytes("the update's result", await change(seen));
      const offer = (tag: number): void => core.offer(tag, handle, this.name, version, value);
      seen = await dispatcher.ask<Entry | null | number>(offer, signal);
    }
    return seen;
  }

  /**
   * Yields the entry now, and then after each change; `null` means no value. It always ends at the
   * current value, and may skip some on the way. `return()` ends it, even while it waits.
   */
  watch(options?: CallOptions): AsyncIterableIterator<Entry | null> {
    const { dispatcher, core, handle } = this.#link;
    return follow<Entry | null>(dispatcher, options, (tag, last) =>
      core.read(tag, handle, this.name, last === null ? 0 : last?.version),
    );
  }

  #write(value: Uint8Array | undefined, options?: WriteOptions): Promise<number> {
    const { ifVersion, token, signal } = checked(options, ["ifVersion", "token", "signal"]);
    const { dispatcher, core, handle } = this.#link;
    const write = (tag: number) => core.write(tag, handle, this.name, value, ifVersion, token);
    return dispatcher.ask<number>(write, signal);
  }
}
