// Bundles the extension and its pages into dist/, with the licences of the packages that end up in the bundles.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(?:licen[cs]e|copying|notice|third-?party-?notices)/i;

rmSync("dist", { recursive: true, force: true });
const common = { bundle: true, metafile: true, outdir: "dist", logLevel: "warning" };
const results = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts", "src/session.ts"],
    minify: true,
    platform: "node",
    external: ["vscode", "./session.js"],
  }),
  build({ ...common, entryPoints: ["src/webview/*.ts"] }),
]);

function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => LICENCE_FILE.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file`);
  const texts = files.sort().map((file) => readFileSync(`${folder}/${file}`, "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

const inputs = results.flatMap(({ metafile }) =>
  Object.values(metafile.outputs).flatMap((it) => Object.keys(it.inputs)),
);
const folders = new Set(inputs.flatMap((file) => PACKAGE_FOLDER.exec(file) ?? []));
const notices = [...new Set([...folders].map(notice))].sort();
const sections = ["This extension bundles the following packages.", ...notices];
writeFileSync("dist/ThirdPartyNotices.txt", `${sections.join(`\n\n${"=".repeat(80)}\n`)}\n`);
