// Sells eight tickets, each once, however many instances serve requests. Run `wrangler dev`.

import { connect } from "libdlock";

const TICKETS = 8;

export default {
  async fetch(_request, env, context) {
    // A Worker's sockets and timers belong to one request, so a client does too.
    const client = await connect(env.DLOCK_URL);
    try {
      return await client.withLock("tickets", { timeoutMs: 10_000 }, async (lease) => {
        const sold = client.cell("sold");
        const ticket = Number((await sold.get())?.text ?? 0) + 1;
        if (ticket > TICKETS) return new Response("sold out\n", { status: 410 });
        await sold.set(String(ticket), { token: lease.token });
        return new Response(`ticket ${ticket}\n`);
      });
    } finally {
      context.waitUntil(client.close());
    }
  },
};
