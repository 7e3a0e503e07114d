/**
 * What the TypeScript layer needs of a build of the core.
 *
 * The layer numbers everything from one counter: a call by its tag, a client by its handle, and a
 * lease by the tag of the call that got it. A method that fails throws an error whose `code` is
 * the kind.
 */
export interface Core {
  /** Checks an address and its settings. */
  open(client: number, address: string | undefined, settings: Setting[], asks: boolean): void;
  /** For a client that `asks`: has `tag` done when it wants credentials, or fail if it never will. */
  awaitRequest(tag: number, client: number): void;
  answer(client: number, username?: string, password?: string, failure?: string): void;

  // Each method from here to `revoke` starts a call. Its outcome comes through `drain`.
  connect(tag: number, client: number): void;
  close(tag: number, client: number): void;
  acquire(tag: number, client: number, name: string, tries: boolean, terms?: Terms): void;
  lockAll(tag: number, client: number, names: string[], tries: boolean, terms?: Terms): void;
  once(tag: number, client: number, name: string, cooldownMs: number, terms?: Terms): void;
  campaign(tag: number, client: number, name: string, value: string, terms?: Terms): void;
  downgrade(tag: number, lease: number): void;
  release(tag: number, lease: number): void;
  /** Reads a cell, once its version is not `unless`. Zero stands for no value. */
  read(tag: number, client: number, name: string, unless?: number): void;
  /** Sets a cell, or deletes it if there is no `value`. */
  write(
    tag: number,
    client: number,
    name: string,
    value?: Uint8Array,
    ifVersion?: number,
    token?: number,
  ): void;
  /** Writes if the cell has `version`, and yields the new one. Otherwise it is a `read`. */
  offer(tag: number, client: number, name: string, version: number, value: Uint8Array): void;
  /** Reads who leads, once the token is not `unless`. Zero stands for nobody. */
  leader(tag: number, client: number, name: string, unless?: number): void;
  countDown(tag: number, client: number, name: string, count: number, key?: string): void;
  latchRemaining(tag: number, client: number, name: string, count: number): void;
  latchWait(tag: number, client: number, name: string, count: number, timeoutMs?: number): void;
  latchDelete(tag: number, client: number, name: string, count: number): void;
  inspect(tag: number, client: number, name: string): void;
  list(tag: number, client: number, prefix: string, cursor?: string): void;
  /** Yields 1 if it found the holder, and otherwise 0. */
  revoke(tag: number, client: number, name: string, token: number, now: boolean): void;

  /** As JSON. */
  metrics(client: number): string;
  stripe(name: string, key: Uint8Array, stripes: number): string;
  /** Pairs of a name and its token, as JSON. */
  tokens(lease: number): string;
  releaseNow(lease: number): void;
  /** The milliseconds of validity left; zero once the lease is over. */
  remaining(lease: number): number;
  check(lease: number): void;
  /** Has `tag` fail when the lease is lost, or be done when it is released. */
  watch(tag: number, lease: number): void;
  /** Withdraws a call. False if its outcome is already on the way. */
  cancel(tag: number): boolean;
  /** Frees a client or a lease that was collected. A lease stays held. */
  forget(handle: number): void;
  receiveLogs(): void;
  /** Fills `records` with news, four numbers each, and returns how many there are. */
  drain(records: Float64Array): number;
  /** The next text of the records drained. */
  takeText(): string;
  /** The next cell value of the records drained. */
  takeBytes(): Uint8Array;
}

/** A record is its kind, a tag and two numbers. */
export const News = {
  Done: 0,
  /** Has a token and an owner. */
  Granted: 1,
  /** Has two texts: the error's kind and its message. */
  Failed: 2,
  /** Has two texts: the level and the message. */
  Log: 3,
  /** Has a version or a count. */
  Number: 4,
  /** Has a version, a write time in milliseconds since 1970, and bytes. */
  Entry: 5,
  /** Has a token, and a text: the value. */
  Leader: 6,
  /** Has a text: claims or a page, as JSON. */
  Json: 7,
} as const;

export interface Setting {
  name: string;
  text?: string;
  ms?: number;
}

export interface Terms {
  timeoutMs?: number;
  shared?: boolean;
  limit?: number;
  owner?: number;
  label?: string;
  maxHoldMs?: number;
}

/** A build of the core, and its place in the host. */
export interface Platform {
  /** Loads the core, which calls `ring` when there is news to drain. */
  load(ring: () => void): Core;
  /** Throws if a call cannot be made from where the caller runs. */
  admit?(): void;
  /** Says whether calls are pending, for which the process should stay alive. */
  keepAlive(pending: boolean): void;
  /** Runs `task` after a delay, unless the process has nothing else to do. */
  later(task: () => void, milliseconds: number): void;
}
