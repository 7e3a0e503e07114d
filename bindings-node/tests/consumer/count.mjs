#!/usr/bin/env node
// `count FOLDER` increments FOLDER/count 100 times under the lock "counter" at DLOCK_URL, and adds
// each token to FOLDER/tokens.

import { appendFile, readFile, writeFile } from "node:fs/promises";
import { connect } from "libdlock";

if (process.argv.length !== 3) {
  console.error("usage: count FOLDER");
  process.exit(2);
}
process.chdir(process.argv[2]);
const client = await connect();
for (let turn = 0; turn < 100; turn++) {
  await client.withLock("counter", async (lease) => {
    await writeFile("count", `${Number(await readFile("count", "utf8")) + 1}\n`);
    await appendFile("tokens", `${lease.token}\n`);
  });
}
await client.close();
