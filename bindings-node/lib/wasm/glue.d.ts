import type { Core } from "../core";

/** The methods of `src/wasm/mod.rs`, beside those that both builds have. */
export interface Addon extends Core {
  run(): void;
  elapsed(): void;
  opened(stream: number): void;
  received(stream: number, bytes: Uint8Array): void;
  failed(stream: number, message: string, kind?: string): void;
}

export interface AddonClass {
  new (id: number, machine: string, pid: number, clockLags: boolean): Addon;
  readonly prototype: Addon;
}

/** Makes an instance of the module, which gets the functions of `src/wasm/imports.rs` from `host`. */
export function instantiate(module: WebAssembly.Module, host: object): AddonClass;
