import type { Core, Platform } from "./core";
import { Lease } from "./lease";
import { Table } from "./table";

/** Registering a lease is costly, and most are released before this age. */
const YOUTH_MS = 100;

/** @internal Tells the core of the clients and leases that are garbage-collected. */
export class Collector {
  readonly #core: Core;
  readonly #platform: Platform;
  readonly #clients = new FinalizationRegistry<number>((handle) => this.#core.forget(handle));
  readonly #leases = new FinalizationRegistry<[number, object]>(([handle, client]) => {
    if (this.#core.remaining(handle) > 0) this.#holders.add(client);
    this.#core.forget(handle);
  });
  /** Leases that are not registered yet, and so must not be collected. */
  readonly #young = new Table<Lease>();
  /** The clients of collected leases. They stay, so that the end of this thread closes them. */
  readonly #holders = new Set<object>();
  #scheduled = false;

  constructor(core: Core, platform: Platform) {
    this.#core = core;
    this.#platform = platform;
  }

  addClient(handle: number, client: object): void {
    this.#clients.register(client, handle);
  }

  addLease(handle: number, lease: Lease): void {
    this.#young.add(handle, lease);
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#platform.later(() => this.#registerYoung(), YOUTH_MS);
  }

  removeLease(handle: number, lease: Lease): void {
    if (!this.#young.take(handle)) this.#leases.unregister(lease);
  }

  #registerYoung(): void {
    this.#scheduled = false;
    this.#young.drain((lease, handle) => {
      this.#leases.register(lease, [handle, Lease.client(lease)], lease);
    });
  }
}
