import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import * as net from "node:net";
import * as tls from "node:tls";
import { DlockError } from "../errors";
import type { Target, TlsTarget } from "../transport";
import type { Dial, Listener } from "./runtime";

/** The core copies what it receives at once, so all sockets can read into this. */
const buffer = new Uint8Array(1 << 16);

function secureContext({ caFile, certFile, keyFile }: TlsTarget): tls.SecureContext {
  try {
    const [ca, cert, key] = [caFile, certFile, keyFile].map((file) =>
      file === null ? undefined : readFileSync(file, "utf8"),
    );
    if (ca?.includes("CERTIFICATE-----") === false) throw new Error("tls_ca has no certificate");
    return tls.createSecureContext({ ca, cert, key });
  } catch (error) {
    const message = `cannot use the TLS files: ${(error as Error).message}`;
    throw new DlockError("InvalidArgument", message);
  }
}

function open({ host, port, path, tls: secure }: Target, listener: Listener): net.Socket {
  const { opened, received } = listener;
  const callback = (count: number) => {
    received(buffer.subarray(0, count));
    return true;
  };
  const onread = { buffer, callback };
  if (path !== null) return net.connect({ path, onread }, opened);
  if (secure === null) return net.connect({ host, port, onread }, opened);
  const { name, verify } = secure;
  const options: tls.ConnectionOptions = {
    host,
    port,
    secureContext: secureContext(secure),
    rejectUnauthorized: verify !== "nothing",
  };
  if (!net.isIP(name)) options.servername = name;
  // As in the other builds, a common name does not stand in for the alternative names.
  options.checkServerIdentity = (_, cert) =>
    verify === "name"
      ? tls.checkServerIdentity(name, { ...cert, subject: { ...cert.subject, CN: "" } })
      : undefined;
  return tls.connect(options, opened);
}

/** @internal Connections by `node:net` and `node:tls`, which do not keep the process alive. */
export const dial: Dial = (target, listener) => {
  let socket: net.Socket | undefined;
  try {
    socket = open(target, listener).setNoDelay().unref();
    socket.on("data", listener.received).on("error", listener.failed);
    socket.on("end", () => listener.failed("the connection was closed"));
  } catch (error) {
    Promise.resolve(error).then(listener.failed);
  }
  return {
    write: (bytes) => socket?.write(Buffer.from(bytes)),
    close: () => socket?.destroy(),
  };
};
