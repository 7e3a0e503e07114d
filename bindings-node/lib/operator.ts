import type { Link } from "./link";
import { type CallOptions, checked, type RevokeOptions, text, unsigned } from "./options";

/** One holder or waiter, as the store has it. What a store does not know is `null`. */
export interface Claim {
  /** Whether it holds the lock. Otherwise it waits. */
  readonly granted: boolean;
  /** Whether it is a reader's. */
  readonly shared: boolean;
  /** The semaphore's limit, if it is for a permit. */
  readonly limit: number | null;
  /** A dlock holder's token. */
  readonly token: number | null;
  /** Whether it has been revoked, and is only waiting for its holder to be told. */
  readonly revoked: boolean;
  /** What it is, if it is not dlock's. */
  readonly foreign: string | null;
  readonly host: string | null;
  readonly pid: number | null;
  readonly language: string | null;
  readonly label: string | null;
  /** The time since it joined the queue. */
  readonly ageMs: number | null;
  /** How long the store keeps it if it is not renewed. */
  readonly remainingMs: number | null;
}

/** Durations, counted as Prometheus counts them. */
export interface Histogram {
  /** Each bound, up to `Infinity`, with how many durations were no longer than it. */
  readonly buckets: readonly { readonly boundMs: number; readonly count: number }[];
  readonly count: number;
  readonly sumMs: number;
}

/** What one client has done. A name in `lockAll` counts as a lock, and a re-entry does not. */
export interface Metrics {
  /** Leases that were handed to callers. */
  readonly grants: number;
  /** Claims that had to queue. */
  readonly waits: number;
  /** Waits that reached their timeout. A try that finds the lock busy is not one. */
  readonly timeouts: number;
  /** Leases that ended without a release or a close. */
  readonly losses: number;
  /** Renewals that the store failed, or that were under way when a connection broke. */
  readonly renewalFailures: number;
  /** The time from each call to its grant. */
  readonly wait: Histogram;
  /** The time from each grant to its release or loss. */
  readonly hold: Histogram;
}

/** Some locks' names, and the cursor for more unless they are the last. */
export interface Page {
  names: string[];
  next: string | null;
}

/** @internal */
export async function inspect(link: Link, name: string, options?: CallOptions): Promise<Claim[]> {
  const { signal } = checked(options, ["signal"]);
  const start = (tag: number) => link.core.inspect(tag, link.handle, text("the lock name", name));
  return link.dispatcher.ask<Claim[]>(start, signal);
}

/** @internal */
export async function* list(
  link: Link,
  prefix: string,
  options?: CallOptions,
): AsyncGenerator<string, undefined> {
  const { signal } = checked(options, ["signal"]);
  text("the prefix", prefix);
  let page: Page | undefined;
  const start = (tag: number): void =>
    link.core.list(tag, link.handle, prefix, page?.next ?? undefined);
  do {
    page = await link.dispatcher.ask<Page>(start, signal);
    yield* page.names;
  } while (page.next !== null);
}

/** @internal */
export async function revoke(
  link: Link,
  name: string,
  token: number,
  options?: RevokeOptions,
): Promise<boolean> {
  const { now = false, signal } = checked(options, ["now", "signal"]);
  const start = (tag: number) =>
    link.core.revoke(tag, link.handle, text("the lock name", name), unsigned("token", token), now);
  return (await link.dispatcher.ask<number>(start, signal)) === 1;
}

/** @internal */
export function metrics({ dispatcher, core, handle }: Link): Metrics {
  const json = dispatcher.guard((client) => core.metrics(client), handle);
  return JSON.parse(json, (_, value) => value ?? Number.POSITIVE_INFINITY);
}
