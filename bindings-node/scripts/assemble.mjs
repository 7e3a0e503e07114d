// Completes the package around its compiled TypeScript: assemble.mjs FOLDER ADDON VERSION

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [folder, addon, version] = process.argv.slice(2);
const libc = process.report.getReport().header.glibcVersionRuntime ? "-gnu" : "-musl";
const build = `${process.platform}-${process.arch}${process.platform === "linux" ? libc : ""}`;
cpSync(addon, join(folder, "prebuilds", build, "dlock.node"));
for (const file of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(file, join(folder, file));
cpSync("docs/node.md", join(folder, "README.md"));
const manifest = JSON.parse(readFileSync("bindings-node/package.json", "utf8"));
const { devDependencies: _, ...published } = manifest;
writeFileSync(join(folder, "package.json"), JSON.stringify({ ...published, version }, null, 2));
