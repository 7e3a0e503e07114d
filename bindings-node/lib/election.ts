import { follow } from "./follow";
import type { Lease } from "./lease";
import type { Link } from "./link";
import { type CallOptions, type CampaignOptions, checked, text } from "./options";
import type { Leader } from "./values";

/** Chooses one leader at a time, in the order in which they campaigned. */
export class Election {
  /** The name of the lock that the leader holds, without the client's prefix. */
  readonly name: string;
  readonly #link: Link;

  /** @internal */
  constructor(link: Link, name: string) {
    this.name = text("the lock name", name);
    this.#link = link;
  }

  /** Waits to lead. Observers see `value`, of up to 256 bytes. Release the lease to resign. */
  campaign(value: string, options?: CampaignOptions): Promise<Lease> {
    const { core, handle } = this.#link;
    return this.#link.claim(this.name, options?.signal, (tag) => {
      const terms = checked(options, ["timeoutMs", "maxHoldMs", "signal"]);
      core.campaign(tag, handle, this.name, text("the value", value), terms);
    }) as Promise<Lease>;
  }

  /** Reads who leads, if anyone does. One that has died is reported until its lease lapses. */
  async leader(options?: CallOptions): Promise<Leader | null> {
    const { signal } = checked(options, ["signal"]);
    const { dispatcher, core, handle } = this.#link;
    return dispatcher.ask<Leader | null>((tag) => core.leader(tag, handle, this.name), signal);
  }

  /**
   * Yields the leader now, and then after each change; `null` means nobody. It always ends at the
   * current leader, and may skip short terms. `return()` ends it, even while it waits.
   */
  observe(options?: CallOptions): AsyncIterableIterator<Leader | null> {
    const { dispatcher, core, handle } = this.#link;
    return follow<Leader | null>(dispatcher, options, (tag, last) =>
      core.leader(tag, handle, this.name, last === null ? 0 : last?.token),
    );
  }
}
