import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import { eventually, type Window, Workbench } from "./workbench";

const { PTOAS_060: PTOAS, PTODSL_PYTHON } = process.env;
const skip =
  !(PTOAS && PTODSL_PYTHON) && "needs the real ptodsl and ptoas 0.60, named by $PTODSL_PYTHON and $PTOAS_060";

const KERNEL = `from ptodsl import pto

open(__file__ + ".ran", "w").close()
Floats = pto.ptr(pto.f32, "gm")


@pto.jit(target="a5")
def doubled(x: Floats, y: Floats, *, ROWS: pto.const_expr = 4):
    tile = pto.alloc_tile(shape=[ROWS, 64], dtype=pto.f32)
    pto.tile.load(pto.make_tensor_view(x, shape=[ROWS, 64], strides=[64, 1]), tile)
    pto.tile.plus(tile, tile, tile)
    pto.tile.store(tile, pto.make_tensor_view(y, shape=[ROWS, 64], strides=[64, 1]))
`;

const SETTINGS = {
  "files.autoSave": "off",
  // Each way in which a workspace might turn the setting on.
  "vpto.ptodsl.execute": true,
  "vpto.ptodsl": { execute: true },
  vpto: { ptodsl: { execute: true }, "ptodsl.execute": true },
};
const LAUNCH = {
  configurations: [{ name: "Mine", type: "vpto", request: "launch", kernel: "doubled", execute: true, python: "no" }],
};

describe("PTODSL", { skip }, () => {
  let workbench: Workbench;
  let window: Window;
  const toast = (text: string | RegExp) => window.page.locator(".notification-list-item", { hasText: text }).first();
  const squiggled = (line: RegExp) =>
    eventually(async () => assert.match(await window.lit(window.source, ".squiggly-error"), line));

  before(async () => {
    // It changes the user's settings, so it cannot share an editor.
    workbench = await Workbench.start({ trustsEverything: true, env: { PTOAS } });
    window = await workbench.open("ptodsl", {
      "doubled.py": KERNEL,
      ".vscode/settings.json": JSON.stringify(SETTINGS),
      ".vscode/launch.json": JSON.stringify(LAUNCH),
    });
    await window.page.setViewportSize({ width: 1500, height: 800 });
  });
  after(() => workbench.stop());

  test("neither the workspace's settings nor its launch.json run the file", async () => {
    await toast("This file uses PTODSL").waitFor();
    await window.click(window.source, "alloc_tile");
    await window.page.keyboard.press("F5");
    await window.page.locator(".monaco-dialog-box", { hasText: "PTODSL" }).waitFor();
    await window.page.keyboard.press("Escape");
    assert(!existsSync(`${window.folder}/doubled.py.ran`));
  });

  test("the offer's button traces it, and the error is on its line", async () => {
    await window.command("Notifications: Show Notifications");
    await window.page.getByRole("button", { name: "Run PTODSL Files" }).click();
    await squiggled(/^ +pto\.tile\.plus\(.*$/);
    assert(existsSync(`${window.folder}/doubled.py.ran`));
  });

  test("after a fix and a save, the preview has the traced IR and that of ptoas", async () => {
    await window.replace("plus", "add");
    await window.page.keyboard.press("Control+s");
    await window.lens(window.source, /^Instance: ROWS=4$/).waitFor();
    await window.lens(window.source, "Show IR").click();
    await window.click(window.source, "add");
    await eventually(async () => assert.match(await window.lit(window.preview), /pto\.tadd/));
    await window.screenshot("ptodsl");
    await window.command("VPTO: Switch Between Authoring and Lowered IR");
    await window.click(window.source, "store");
    await window.click(window.source, "add");
    await eventually(async () => assert.match(await window.lit(window.preview), /pto\.vadd/));
  });

  test("Run passes", async () => {
    await window.lens(window.source, /^Run$/).click();
    await window.lens(window.source, /^Passed/).waitFor();
  });

  test("F5 now debugs it, with the user's interpreter", async () => {
    await window.click(window.source, "alloc_tile");
    await window.page.keyboard.press("F5");
    await eventually(async () => assert.match(await window.lit(window.source, ".debug-top-stack-frame-line"), /tile/));
  });
});

test("the setting needs a trusted workspace, and then finds the selected interpreter", { skip }, async (context) => {
  const workbench = await Workbench.start({
    trustsEverything: false,
    env: { PTOAS: "", FAKE_PYTHON_INTERPRETER: PTODSL_PYTHON },
    remoteSettings: { "vpto.ptodsl.execute": true, "vpto.server.path": path.resolve("../.venv/bin/vpto-lsp") },
  });
  context.after(() => workbench.stop());
  const window = await workbench.open("untrusted-ptodsl", { "doubled.py": KERNEL });
  const squiggled = (kind: string, line: RegExp) =>
    eventually(async () => assert.match(await window.lit(window.source, `.squiggly-${kind}`), line));
  await window.page.getByRole("button", { name: /don.t trust/ }).click();
  await squiggled("warning", /import/);
  await window.command("VPTO: Run Kernel on the CPU");
  await window.page.locator(".notification-list-item", { hasText: "trust the workspace" }).waitFor();

  await window.command("Workspaces: Manage Workspace Trust");
  await window.page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  // That page takes the focus when it is redrawn.
  await window.page.getByText("You trust this folder").first().waitFor();
  // The server's own interpreter has no ptodsl.
  await squiggled("error", /import/);
  assert(!existsSync(`${window.folder}/doubled.py.ran`));
  await window.command("Fake Python: Select Interpreter");
  await squiggled("error", /plus/);
});
