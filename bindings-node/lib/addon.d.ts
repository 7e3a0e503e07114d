// Generated from the Rust source by `make format`.

export interface Setting {
  name: string
  text?: string
  ms?: number
}

export interface Terms {
  timeoutMs?: number
  shared?: boolean
  limit?: number
  owner?: number
  label?: string
  maxHoldMs?: number
}

export declare class Addon {
  open(client: number, address: string | undefined | null, settings: Array<Setting>, asks: boolean): void
  awaitRequest(tag: number, client: number): void
  answer(client: number, username?: string | undefined | null, password?: string | undefined | null, failure?: string | undefined | null): void
  metrics(client: number): string
  stripe(name: string, key: Uint8Array, stripes: number): string
  tokens(lease: number): string
  releaseNow(lease: number): void
  remaining(lease: number): number
  check(lease: number): void
  watch(tag: number, lease: number): void
  cancel(tag: number): boolean
  forget(handle: number): void
  receiveLogs(): void
  takeText(): string
  forcePanic(client: number): void
  constructor(ring: () => void)
  drain(records: Float64Array): number
  takeBytes(): Uint8Array
  connect(tag: number, client: number): void
  close(tag: number, client: number): void
  acquire(tag: number, client: number, name: string, tries: boolean, terms?: Terms | undefined | null): void
  lockAll(tag: number, client: number, names: Array<string>, tries: boolean, terms?: Terms | undefined | null): void
  once(tag: number, client: number, name: string, cooldownMs: number, terms?: Terms | undefined | null): void
  campaign(tag: number, client: number, name: string, value: string, terms?: Terms | undefined | null): void
  downgrade(tag: number, lease: number): void
  release(tag: number, lease: number): void
  read(tag: number, client: number, name: string, unless?: number | undefined | null): void
  write(tag: number, client: number, name: string, value?: Uint8Array | undefined | null, ifVersion?: number | undefined | null, token?: number | undefined | null): void
  offer(tag: number, client: number, name: string, version: number, value: Uint8Array): void
  leader(tag: number, client: number, name: string, unless?: number | undefined | null): void
  countDown(tag: number, client: number, name: string, count: number, key?: string | undefined | null): void
  latchRemaining(tag: number, client: number, name: string, count: number): void
  latchWait(tag: number, client: number, name: string, count: number, timeoutMs?: number | undefined | null): void
  latchDelete(tag: number, client: number, name: string, count: number): void
  inspect(tag: number, client: number, name: string): void
  list(tag: number, client: number, prefix: string, cursor?: string | undefined | null): void
  revoke(tag: number, client: number, name: string, token: number, now: boolean): void
}
