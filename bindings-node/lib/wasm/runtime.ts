import type { Target } from "../transport";

/** @internal What a connection reports. It never does so from inside a call to it. */
export interface Listener {
  opened(): void;
  received(bytes: Uint8Array): void;
  failed(cause: unknown): void;
}

/** @internal Its methods do not throw. */
export interface Connection {
  /** The bytes are only lent. */
  write(bytes: Uint8Array): void;
  close(): void;
}

/** @internal */
export type Dial = (target: Target, listener: Listener) => Connection;

/** @internal What differs between JavaScript runtimes. */
export interface Runtime {
  module(): WebAssembly.Module;
  dial: Dial;
  /** The machine's name and the process's id. */
  identity(): [string, number];
  url(): string | undefined;
  /** Runs `task` after a delay, unless the function returned is called first. */
  after(milliseconds: number, task: () => void): () => void;
  /** Says that a client has come to have pending calls, or has ceased to. */
  keepAlive?(pending: boolean): void;
  /** Whether the clock stands still while code runs. */
  clockLags?: boolean;
  /** Where a client belongs to one request: gives a check that throws in any other. */
  confine?(): () => void;
}

/** @internal */
export function after(milliseconds: number, task: () => void): () => void {
  const timer = setTimeout(task, milliseconds);
  return () => clearTimeout(timer);
}
