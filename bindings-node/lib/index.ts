/**
 * Distributed locks that are fenced, fair and self-renewing.
 *
 * ```ts
 * const client = await connect("redis://localhost");
 * await client.withLock("order:42", (lease) => save(order, lease.token, lease.signal));
 * ```
 *
 * These are also the types of `libdlock/wasm`.
 *
 * @module
 */

import type { BaseClient } from "./client";
import { type Api, entry } from "./entry";
import { native } from "./native";

export type { Cell } from "./cell";
export type { Names } from "./client";
export type { Election } from "./election";
export { DlockError, type ErrorKind } from "./errors";
export type { Latch } from "./latch";
export type { Lease } from "./lease";
export type { Logger } from "./log";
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
export type { Duplex, Target, TlsTarget, Transport } from "./transport";
export type { Entry, Leader, Value } from "./values";

const api = entry(native);

/** A handle to a lock store. */
export type Client = BaseClient;

/** Checks the address and options, and connects at first use. With no `url`, reads `DLOCK_URL`. */
export const Client: Api["Client"] = api.Client;

/** Makes a client and connects it, retrying transient failures until the connect timeout. */
export const connect: Api["connect"] = api.connect;

/**
 * The name of the lock, one of `stripes`, that guards `key`: `name`, a colon, and the key's CRC-32
 * modulo `stripes`. It is the same in every language and release.
 */
export const stripe: Api["stripe"] = api.stripe;

/** Sends dlock's messages to `logger`. Without one, dlock prints nothing. */
export const setLogger: Api["setLogger"] = api.setLogger;
