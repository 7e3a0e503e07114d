// Prints lib/addon.d.ts from the definitions that napi's macros write: typings.mjs FILE

import { readFileSync } from "node:fs";

const lines = readFileSync(process.argv[2], "utf8").trim().split("\n");
const items = lines.map((line) => JSON.parse(line.slice(line.indexOf("{"))));
const indent = (text) => text.trim().replace(/^\s*/gm, "  ");

console.log("// Generated from the Rust source by `make format`.");
for (const { kind, name, def } of items) {
  if (kind === "interface") console.log(`\nexport interface ${name} {\n${indent(def)}\n}`);
}
const methods = items.filter(({ kind }) => kind === "impl").map(({ def }) => indent(def));
console.log(`\nexport declare class Addon {\n${methods.join("\n")}\n}`);
