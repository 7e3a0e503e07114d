// `libdlock/wasm` in a runtime whose sockets it does not know.

import { entry } from "../entry";
import { DlockError } from "../errors";
import { base64 } from "./bytes";
import { wasm } from "./instance";
import { after } from "./runtime";
import { overStreams } from "./streams";

export { DlockError };
export const { Client, connect, setLogger, stripe } = entry(
  wasm({
    module: () => new WebAssembly.Module(Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))),
    dial: overStreams(() => {
      throw new DlockError("Unsupported", "this runtime has no known sockets; pass a transport");
    }),
    identity: () => ["unknown", 0],
    url: () => undefined,
    after,
  }),
);
