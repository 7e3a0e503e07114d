/**
 * Distributed locks that are fenced, fair and self-renewing.
 *
 * ```ts
 * const client = await connect("redis://localhost");
 * await client.withLock("order:42", (lease) => save(order, lease.token, lease.signal));
 * ```
 *
 * @module
 */

import { BaseClient } from "./client";
import { Dispatcher, type Logger } from "./dispatcher";
import { native } from "./native";
import { type ClientOptions, integer, text } from "./options";
import { stripeKey, type Value } from "./values";

export type { Cell } from "./cell";
export type { Names } from "./client";
export type { Logger } from "./dispatcher";
export type { Election } from "./election";
export { DlockError, type ErrorKind } from "./errors";
export type { Latch } from "./latch";
export type { Lease } from "./lease";
export type { Claim, Histogram, Metrics } from "./operator";
export type {
  AcquireOptions,
  CallOptions,
  CampaignOptions,
  ClientOptions,
  CountDownOptions,
  Credentials,
  CredentialsCallback,
  OnceOptions,
  Owner,
  RevokeOptions,
  TryOptions,
  WaitOptions,
  WriteOptions,
} from "./options";
export type { Body } from "./scope";
export type { Entry, Leader, Value } from "./values";

let loaded: Dispatcher | undefined;

function dispatcher(): Dispatcher {
  loaded ??= new Dispatcher(native);
  return loaded;
}

/** A handle to a lock store. */
export class Client extends BaseClient {
  /** Checks the address and options, and connects at first use. With no `url`, reads `DLOCK_URL`. */
  constructor(url?: string | URL, options?: ClientOptions) {
    // A worker's environment is its own, and the core sees only the process's.
    super(dispatcher(), url ?? (process.env.DLOCK_URL || undefined), options);
  }
}

/** Makes a client and connects it, retrying transient failures until the connect timeout. */
export async function connect(url?: string | URL, options?: ClientOptions): Promise<Client> {
  const client = new Client(url, options);
  try {
    return await client.ready();
  } catch (error) {
    await client.close();
    throw error;
  }
}

/**
 * The name of the lock, one of `stripes`, that guards `key`: `name`, a colon, and the key's CRC-32
 * modulo `stripes`. It is the same in every language and release.
 */
export function stripe(name: string, key: Value | number | bigint, stripes: number): string {
  const { core } = dispatcher();
  return dispatcher().guard(
    (bytes) => core.stripe(text("the lock name", name), bytes, integer("stripes", stripes)),
    stripeKey(key),
  );
}

/** Sends dlock's messages to `logger`. Without one, dlock prints nothing. */
export function setLogger(logger: Logger | undefined): void {
  dispatcher().setLogger(logger);
}
