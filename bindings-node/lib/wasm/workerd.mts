// `libdlock` and `libdlock/wasm` on Cloudflare Workers.

import { connect as open } from "cloudflare:sockets";
import { entry } from "../entry.js";
import { DlockError } from "../errors.js";
import type { Duplex, Target } from "../transport.js";
import module from "./dlock.wasm";
import { wasm } from "./instance.js";
import { after } from "./runtime.js";
import { overStreams } from "./streams.js";

function transport({ host, port, path, tls }: Target): Duplex {
  if (path !== null) throw new DlockError("Unsupported", "Workers have no Unix sockets");
  if (tls !== null && (tls.verify !== "name" || tls.name !== host || tls.caFile || tls.certFile)) {
    const rule = "a certificate must be for the host's name, from a public issuer";
    throw new DlockError("Unsupported", `Workers take no TLS options: ${rule}`);
  }
  const hostname = host.includes(":") ? `[${host}]` : host;
  const socket = open({ hostname, port }, { secureTransport: tls === null ? "off" : "on" });
  // Reading reports the same failures, and a socket that is still opening can be closed.
  Promise.allSettled([socket.opened, socket.closed]);
  return socket;
}

function inRequest<T>(action: () => T): T {
  try {
    return action();
  } catch (cause) {
    const rule = "on Workers a client belongs to one request, or to one Durable Object";
    throw new DlockError("InvalidArgument", `${rule}; connect inside the handler`, { cause });
  }
}

export { DlockError };
export const { Client, connect, setLogger, stripe } = entry(
  wasm({
    module: () => module,
    dial: overStreams(transport),
    identity: () => ["worker", 0],
    url: () => globalThis.process?.env.DLOCK_URL,
    after,
    clockLags: true,
    confine() {
      // Like a socket, this belongs to its request. Unlike one, it says so at once.
      const marker = inRequest(() => new WebSocketPair()[0]);
      return () => inRequest(() => marker.readyState);
    },
  }),
);
