// The contents of the .vsix.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const UNZIP = "import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile('vpto-lsp.vsix').read(sys.argv[1]))";

test("the .vsix has the licence of each package that it bundles, and of no other", () => {
  const notices = `${execFileSync("../.venv/bin/python", ["-c", UNZIP, "extension/dist/ThirdPartyNotices.txt"])}`;
  const names = [...notices.matchAll(/^={80}\n(\S+) /gm)].map(([, name]) => name);
  for (const name of ["vscode-languageclient", "vscode-jsonrpc", "minimatch", "semver"]) {
    assert(names.includes(name), `${name} is not among ${names}`);
  }
  assert(!names.includes("esbuild"));
  assert(notices.includes(readFileSync("node_modules/vscode-languageclient/License.txt", "utf8").trim()));
});
