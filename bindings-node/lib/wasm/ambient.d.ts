// What the sources use of WebAssembly and of Cloudflare Workers, which Node's types lack.

declare namespace WebAssembly {
  class Module {
    constructor(bytes: Uint8Array);
  }
}

declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}

declare module "cloudflare:sockets" {
  export function connect(
    address: { hostname: string; port: number },
    options: { secureTransport: "on" | "off" },
  ): import("../transport").Duplex & { opened: Promise<unknown>; closed: Promise<unknown> };
}

declare const WebSocketPair: new () => { 0: { readyState: number } };
