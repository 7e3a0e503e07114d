import type { Lease } from "./lease";
import { wrongType } from "./options";

/** The work done under a lock. */
export type Body<T> = (lease: Lease) => T | PromiseLike<T>;

/** @internal Runs the body under what `acquire` yields. It may come before or after the options. */
export async function scope<T, Options>(
  first: Body<T> | Options,
  second: Body<T> | Options | undefined,
  acquire: (options: Options) => Promise<Lease | null>,
): Promise<T | null> {
  const [body, options] = typeof first === "function" ? [first, second] : [second, first];
  if (typeof body !== "function") throw wrongType("the body", "a function", body);
  const lease = await acquire(options as Options);
  if (lease === null) return null;
  let result: T;
  try {
    // Grants come in batches, and an earlier body may have blocked or closed the client.
    lease.check();
    result = await (body as Body<T>)(lease);
  } catch (error) {
    await lease.release().catch(() => {});
    throw error;
  }
  await lease.release();
  return result;
}
