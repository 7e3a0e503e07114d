// Completes the package around its compiled TypeScript: assemble.mjs FOLDER ADDON BINDGEN VERSION

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [folder, addon, bindgen, version] = process.argv.slice(2);
const libc = process.report.getReport().header.glibcVersionRuntime ? "-gnu" : "-musl";
const build = `${process.platform}-${process.arch}${process.platform === "linux" ? libc : ""}`;
cpSync(addon, join(folder, "prebuilds", build, "dlock.node"));

const wasm = (name) => join(folder, "lib", "wasm", name);
const bytes = readFileSync(join(bindgen, "dlock.wasm"));
writeFileSync(wasm("dlock.wasm"), bytes);
writeFileSync(wasm("bytes.js"), `exports.base64 = "${bytes.toString("base64")}";\n`);
// wasm-bindgen writes a script for one instance, with methods named as in Rust.
const glue = readFileSync(join(bindgen, "dlock.js"), "utf8").replace(
  /^ {8}[a-z]+(_[a-z]+)+(?=\(.*\) \{$)/gm,
  (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
);
const start = "wasm_bindgen.initSync({ module });\nreturn wasm_bindgen.Addon;";
writeFileSync(
  wasm("glue.js"),
  `exports.instantiate = (module, host) => {\n${glue}\n${start}\n};\n`,
);

for (const file of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(file, join(folder, file));
cpSync("docs/node.md", join(folder, "README.md"));
const manifest = JSON.parse(readFileSync("bindings-node/package.json", "utf8"));
const { devDependencies: _, ...published } = manifest;
writeFileSync(join(folder, "package.json"), JSON.stringify({ ...published, version }, null, 2));
