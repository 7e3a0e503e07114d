import type { Duplex, Transport } from "../transport";
import { isBytes } from "../values";
import type { Dial } from "./runtime";

const ignore = () => {};

/** @internal Makes connections of a transport's web streams. */
export function overStreams(transport: Transport): Dial {
  return (target, listener) => {
    let isClosed = false;
    let close = ignore;
    let write: (bytes: Uint8Array) => void = ignore;

    async function serve(duplex: Duplex): Promise<void> {
      const reader = duplex.readable.getReader();
      const writer = duplex.writable.getWriter();
      write = (bytes) => {
        const copy = bytes.slice();
        // Later, so that the user's stream does not run inside the core.
        Promise.resolve()
          .then(() => writer.write(copy))
          .catch(listener.failed);
      };
      close = () => {
        for (const step of [() => writer.close(), () => reader.cancel(), () => duplex.close?.()]) {
          Promise.resolve().then(step).catch(ignore);
        }
      };
      if (isClosed) return close();
      listener.opened();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        if (!isBytes(chunk.value)) throw new Error("the transport must give Uint8Arrays");
        listener.received(chunk.value);
      }
      throw new Error("the connection was closed");
    }

    Promise.resolve(target).then(transport).then(serve).catch(listener.failed);
    return {
      write: (bytes) => write(bytes),
      close() {
        isClosed = true;
        close();
      },
    };
  };
}
