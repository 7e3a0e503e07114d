import type { Dispatcher, Outcome } from "./dispatcher";
import { DlockError } from "./errors";
import { type CallOptions, checked } from "./options";

/**
 * @internal Yields the outcomes of `read`, to which it passes the last one, if there was any.
 *
 * A bare generator would queue `return()` behind a `next()` that may wait for ever.
 */
export function follow<T extends Outcome>(
  dispatcher: Dispatcher,
  options: CallOptions | undefined,
  read: (tag: number, last: T | undefined) => void,
): AsyncIterableIterator<T> {
  const { signal } = checked(options, ["signal"]);
  let ended = false;
  let pending = 0;

  async function* generate(): AsyncGenerator<T, undefined> {
    let last: T | undefined;
    const start = (tag: number) => {
      pending = tag;
      read(tag, last);
    };
    while (!ended) {
      try {
        last = await dispatcher.ask<T>(start, signal);
      } catch (error) {
        if (ended) return;
        throw error;
      }
      yield last;
    }
  }

  const items = generate();
  return {
    next: () => items.next(),
    return(value) {
      ended = true;
      dispatcher.cancel(pending, new DlockError("Cancelled", "the iteration has ended"));
      return items.return(value);
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
