import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import * as net from "node:net";
import * as tls from "node:tls";
import { DlockError } from "../errors";
import type { Target, TlsTarget } from "../transport";
import type { Dial } from "./runtime";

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

function open({ host, port, path, tls: secure }: Target, opened: () => void): net.Socket {
  if (path !== null) return net.connect({ path }, opened);
  if (secure === null) return net.connect({ host, port }, opened);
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
    socket = open(target, listener.opened).setNoDelay().unref();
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
