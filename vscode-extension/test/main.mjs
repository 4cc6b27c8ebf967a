// Runs every test/*.test.ts, or with `npm test -- editor` only editor.test.ts.
// They run in one process, so that they can share one code-server.

import { readdirSync } from "node:fs";
import { build } from "esbuild";

const named = process.argv.slice(2).map((name) => `${name}.test.ts`);
const files = named.length > 0 ? named : readdirSync("test").filter((file) => file.endsWith(".test.ts"));
const contents = `
  import { after, afterEach, describe } from "node:test";
  import { Workbench } from "./workbench";
  describe("the extension", () => {
    after(() => Workbench.stopShared());
    afterEach((test) => test.passed || Workbench.screenshotFailure(test.name));
    ${files.map((file) => `require(${JSON.stringify(`./${file}`)});`).join("\n")}
  });`;
await build({
  stdin: { contents, resolveDir: "test" },
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  outfile: "out/tests.mjs",
});
await import("../out/tests.mjs");
