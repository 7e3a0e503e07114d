// Generated from the Rust source by `make format`.

export interface Setting {
  name: string
  value: string | number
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
  constructor(ring: () => void)
  open(client: number, address: string | undefined | null, settings: Array<Setting>, asks: boolean): void
  awaitRequest(tag: number, client: number): void
  answer(client: number, username?: string | undefined | null, password?: string | undefined | null, failure?: string | undefined | null): void
  connect(tag: number, client: number): void
  close(tag: number, client: number): void
  acquire(tag: number, client: number, name: string, tries: boolean, terms?: Terms | undefined | null): void
  release(tag: number, lease: number): void
  releaseNow(lease: number): void
  remaining(lease: number): number
  check(lease: number): void
  watch(tag: number, lease: number): void
  cancel(tag: number): boolean
  forget(handle: number): void
  receiveLogs(): void
  drain(records: Float64Array): number
  takeText(): string
  forcePanic(client: number): void
}
