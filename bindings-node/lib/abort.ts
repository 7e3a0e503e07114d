const listening = new WeakMap<AbortSignal, { actions: Set<() => void>; listener(): void }>();

/**
 * @internal Runs `action` when `signal` aborts, unless the function returned is called first.
 *
 * Each signal gets one listener, because Node prints a warning at the eleventh.
 */
export function onAbort(signal: AbortSignal, action: () => void): () => void {
  let entry = listening.get(signal);
  if (entry === undefined) {
    const actions = new Set<() => void>();
    const listener = () => {
      for (const each of actions) each();
    };
    entry = { actions, listener };
    listening.set(signal, entry);
  }
  const { actions, listener } = entry;
  if (actions.size === 0) signal.addEventListener("abort", listener);
  actions.add(action);
  return () => {
    actions.delete(action);
    if (actions.size === 0) signal.removeEventListener("abort", listener);
  };
}
