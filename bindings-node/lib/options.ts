import type { Setting, Terms } from "./core";
import { DlockError } from "./errors";
import type { Transport } from "./transport";

/** Each may also be in the address's query, as `ttl=30s` or `connect_timeout=2s`. */
export interface ClientOptions {
  /** How long a claim outlives its last renewal. */
  ttlMs?: number | undefined;
  /** How long `connect`, a try, a release or `close` waits for the store. */
  connectTimeoutMs?: number | undefined;
  /** Put before every name. */
  prefix?: string | undefined;
  username?: string | undefined;
  password?: string | undefined;
  /** Asked for the login of each new connection, as cloud IAM tokens need. */
  credentials?: CredentialsCallback | undefined;
  /** Opens each connection, in place of the runtime's own sockets. Only in `libdlock/wasm`. */
  transport?: Transport | undefined;
  /** A store's own options, such as `db`, `tlsCa` or `holdoffMs`. */
  [option: string]: string | number | boolean | CredentialsCallback | Transport | undefined;
}

/** What is left out is taken from the address. */
export interface Credentials {
  username?: string | undefined;
  password?: string | undefined;
}

/** A string is a password. */
export type CredentialsCallback = () => string | Credentials | PromiseLike<string | Credentials>;

export interface CallOptions {
  /** Ends the call with `Cancelled`. A write that has been sent may still land. */
  signal?: AbortSignal | undefined;
}

export interface WaitOptions extends CallOptions {
  /** How long to wait; for ever by default. */
  timeoutMs?: number | undefined;
}

export interface TryOptions {
  /** Share the lock with other shared claims: a read lock. */
  shared?: boolean | undefined;
  /** Take one of this many permits: a semaphore. */
  limit?: number | undefined;
  /** A lease's `owner`, to re-enter it. */
  owner?: Owner | undefined;
  /** Shown beside the holder in a rival's `Timeout`. */
  label?: string | undefined;
  /** Lose the lease after this long, in case the holder hangs. */
  maxHoldMs?: number | undefined;
  /** Withdraws the claim. It has no effect once the lease is granted. */
  signal?: AbortSignal | undefined;
}

export interface AcquireOptions extends TryOptions {
  /** How long to wait; for ever by default. */
  timeoutMs?: number | undefined;
}

export type CampaignOptions = Pick<AcquireOptions, "timeoutMs" | "maxHoldMs" | "signal">;

export interface OnceOptions extends Pick<TryOptions, "label" | "maxHoldMs" | "signal"> {
  /** How long after a run's start, on the store's clock, the others skip. */
  cooldownMs: number;
}

export interface WriteOptions extends CallOptions {
  /** Write only if the cell has this version. Zero stands for no value. */
  ifVersion?: number | undefined;
  /** Write only if no higher token has. Give the tokens of one lock's exclusive leases. */
  token?: number | undefined;
}

export interface CountDownOptions extends CallOptions {
  /** However many calls give the same key, they count once. */
  key?: string | undefined;
}

export interface RevokeOptions extends CallOptions {
  /** Grant the next in line at once, while the old holder may still believe that it holds. */
  now?: boolean | undefined;
}

/** Who holds a lease. Pass it as `owner` to re-enter. */
export class Owner {
  readonly #number: number;

  /** @internal */
  constructor(number: number) {
    this.#number = number;
  }

  /** @internal */
  static number(owner: unknown): number {
    if (owner instanceof Owner) return owner.#number;
    throw wrongType("owner", "a lease's owner", owner);
  }
}

/** @internal */
export function wrongType(what: string, expected: string, value: unknown): DlockError {
  const found = typeof value === "number" || value === null ? value : typeof value;
  return new DlockError("InvalidArgument", `${what} must be ${expected}, not ${found}`);
}

/** @internal A lone surrogate would become U+FFFD on its way to the core, and merge names. */
export function text(what: string, value: unknown): string {
  if (typeof value !== "string") throw wrongType(what, "a string", value);
  if (value.isWellFormed()) return value;
  throw new DlockError("InvalidArgument", `${what} has a lone surrogate, so it is not UTF-8`);
}

/** @internal A string is iterable too, and would lock its characters. */
export function toNames(names: unknown): string[] {
  if (typeof names !== "object" || names === null || !(Symbol.iterator in names)) {
    throw wrongType("the lock names", "an array or another iterable object", names);
  }
  return Array.from(names as Iterable<unknown>, (name) => text("a lock name", name));
}

/** @internal */
export function integer(what: string, value: unknown): number {
  if (Number.isSafeInteger(value)) return value as number;
  throw wrongType(what, "an integer", value);
}

/** @internal */
export function unsigned(what: string, value: unknown): number {
  if (Number.isSafeInteger(value) && (value as number) >= 0) return value as number;
  throw wrongType(what, "a non-negative integer", value);
}

/** @internal */
export function milliseconds(what: string, value: unknown): number {
  if (typeof value === "number") return value;
  throw wrongType(what, "a number of milliseconds", value);
}

/** @internal */
export function callback<T>(what: string, value: T | undefined): T | undefined {
  if (value == null || typeof value === "function") return value ?? undefined;
  throw wrongType(what, "a function", value);
}

function flag(what: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw wrongType(what, "a boolean", value);
}

function isSignal(value: unknown): boolean {
  const signal = value as AbortSignal | null;
  return typeof signal?.aborted === "boolean" && typeof signal.addEventListener === "function";
}

function entries(options: unknown): [string, unknown][] {
  if (typeof options !== "object") throw wrongType("the options", "an object", options);
  if (isSignal(options)) {
    throw new DlockError("InvalidArgument", "an AbortSignal goes in the options, as { signal }");
  }
  // A getter or an inherited option would be dropped in silence. Another realm's objects are plain.
  const prototype = Object.getPrototypeOf(options ?? {});
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    throw new DlockError("InvalidArgument", "the options must be a plain object");
  }
  return Object.entries(options ?? {}).filter(([, value]) => value != null);
}

const TEXTS = ["prefix", "username", "password"];

/** @internal Which names exist is for the core to say. A bare number is not taken for a duration. */
export function toSettings(options: ClientOptions): Setting[] {
  return entries(options)
    .filter(([key]) => key !== "credentials" && key !== "transport")
    .map(([key, value]) => {
      const name = key.replace(/Ms$/, "").replace(/(?<=[a-z])[A-Z]/g, (c) => `_${c.toLowerCase()}`);
      if (key.endsWith("Ms")) return { name, ms: milliseconds(key, value) };
      // `prefix: testing && "test:"` must not become the prefix "false".
      const plain = ["number", "boolean"].includes(typeof value) && !TEXTS.includes(name);
      return { name, text: plain ? String(value) : text(key, value) };
    });
}

/** @internal */
export function toCredentials(answer: string | Credentials): Credentials {
  const { username, password } = typeof answer === "object" ? answer : { password: answer };
  return {
    username: username == null ? undefined : text("the user name", username),
    password: text("the password", password),
  };
}

/** @internal Adds a mode to the options. A spread would drop what is not an options object. */
export function withMode(options: AcquireOptions = {}, mode: AcquireOptions): AcquireOptions {
  const given = Object.fromEntries(entries(options));
  for (const [key, value] of entries(mode)) {
    if ((given[key] ?? value) === value) continue;
    throw new DlockError("InvalidArgument", `the option ${key} contradicts the method called`);
  }
  return Object.assign(given, mode);
}

const CHECKS = {
  timeoutMs: milliseconds,
  maxHoldMs: milliseconds,
  cooldownMs: milliseconds,
  limit: integer,
  ifVersion: unsigned,
  token: unsigned,
  label: text,
  key: text,
  owner: (_: string, value: unknown) => Owner.number(value),
  shared: flag,
  now: flag,
  signal(what: string, value: unknown): AbortSignal {
    if (isSignal(value)) return value as AbortSignal;
    throw wrongType(what, "an AbortSignal", value);
  },
};

/** @internal An unknown option is refused: `timeout` for `timeoutMs` would wait for ever. */
export function checked<Key extends keyof typeof CHECKS>(
  options: unknown,
  known: readonly Key[],
): { [K in Key]?: ReturnType<(typeof CHECKS)[K]> } {
  if (options === undefined) return {};
  const result: Record<string, unknown> = {};
  for (const [key, value] of entries(options)) {
    if (!known.includes(key as Key)) {
      const message = `unknown option ${JSON.stringify(key)}; this call takes ${known.join(", ")}`;
      throw new DlockError("InvalidArgument", message);
    }
    result[key] = CHECKS[key as Key](key, value);
  }
  return result as ReturnType<typeof checked<Key>>;
}

const TERMS = ["timeoutMs", "maxHoldMs", "shared", "limit", "owner", "label", "signal"] as const;

/** @internal */
export function toTerms(options: AcquireOptions | undefined, tries: boolean): Terms | undefined {
  if (options === undefined) return undefined;
  if (tries && options?.timeoutMs != null) {
    throw new DlockError("InvalidArgument", "a try does not wait, so it takes no timeoutMs");
  }
  return checked(options, TERMS);
}
