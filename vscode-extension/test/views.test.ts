// A view shows the current text, or says that it does not.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { eventually, type Window, Workbench } from "./workbench";

// The IR of `chain` is several screens long.
const KERNELS = `import tilelang_dsl as pto
from lib.sizes import COLUMNS
ROWS = 16
@pto.inline_proc
def finish(v, live):
    return pto.vsqrt(v, live)
@pto.vkernel(op="demo.copy", dtypes=[(pto.f32,), (pto.f16,)])
def copy(x: pto.Tile):
    pto.vsts(pto.vlds(x[0, 0:]), x[1, 0:], pto.make_mask(x.element_type, pto.PAT.ALL))
@pto.vkernel(op="demo.chain", dtypes=[(pto.f32,)])
def chain(y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    small = pto.Tile((8, COLUMNS), pto.f32, pto.MemorySpace.UB)
    large = pto.Tile((ROWS, COLUMNS), pto.f32, pto.MemorySpace.UB)
    v = pto.vlds(y[0, 0:])
    for _ in pto.static_range(60):
        v = pto.vadd(v, v, every)
    root = finish(v, every)
    pto.vsts(root, small[0, 0:], every)
    pto.vsts(
        root, large[0, 0:],
        every)  # last
`;

describe("the views", () => {
  let window: Window;
  const map = () => window.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const lights = (pattern: RegExp) => eventually(async () => assert.match(await window.lit(window.preview), pattern));
  const errors = (count: number) =>
    window.page
      .locator(`[id="status.problems"][aria-label^="${count ? `Errors: ${count}` : "No Problems"}"]`)
      .waitFor();
  const configure = (settings: object) =>
    writeFileSync(`${window.folder}/.vscode/settings.json`, JSON.stringify(settings));

  before(async () => {
    const files = { "kernels.py": KERNELS, "lib/sizes.py": "COLUMNS = 256\n", ".vscode/settings.json": "{}" };
    window = await (await Workbench.shared()).open("views", files);
    await window.page.setViewportSize({ width: 1500, height: 760 });
    await window.lens(window.source, "Show IR").waitFor();
    await window.page.keyboard.press("Control+B");
  });
  after(() => window.page.close());

  test("the memory map follows a constant, shows what does not fit, and says when it is out of date", async () => {
    await window.click(window.source, "small");
    await window.command("VPTO: Show Memory Map");
    await map().locator(".entry", { hasText: "large16 KiB" }).waitFor();
    await window.replace("16", "32");
    await map().locator(".entry", { hasText: "large32 KiB" }).waitFor();
    await window.page.keyboard.type("0");
    await map()
      .locator(".entry", { hasText: /large320 KiB.*does not fit/ })
      .waitFor();
    await map()
      .locator("h2", { hasText: /336 KiB of 248 KiB: 88 KiB over/ })
      .waitFor();
    assert.equal(await map().locator(".banner").count(), 0);
    await window.screenshot("overflow");
    await window.page.keyboard.type("+");
    await map().locator(".banner", { hasText: "Out of date: line 3" }).waitFor();
    await window.screenshot("stale-memory");
    for (const _ of "0+") await window.page.keyboard.press("Backspace");
    writeFileSync(`${window.folder}/lib/sizes.py`, "COLUMNS = 128\n");
    await map().locator(".entry", { hasText: "large16 KiB" }).waitFor();
    await window.command("View: Close Editors in Other Groups");
  });

  test("the preview scrolls to the cursor in another kernel; continuation lines and calls light their IR", async () => {
    await window.click(window.source, "vlds");
    await window.command("VPTO: Show IR");
    await window.shows(window.preview, /@copy/);
    await window.click(window.source, "last");
    await lights(/pto\.vsts/);
    assert.doesNotMatch(await window.text(window.preview), /@chain/);
    await window.click(window.source, "root");
    await lights(/call @\w*finish/);
    await window.status("authoring").click();
    await lights(/pto\.vsqrt/);
  });

  test("the mark stays in view, with the reason, wherever the preview is scrolled to", async () => {
    await window.replace("vadd", "vadz");
    await window.status(/IR out of date: line 17: `pto` has no/).waitFor();
    await window.page.locator('.tab [class*="monaco-decoration-itemBadge"]', { hasText: "IR.vpto" }).waitFor();
    await window.screenshot("stale-preview");
    await window.replace("vadz", "vadd");
    await window.status("IR out of date").waitFor({ state: "hidden" });
    await window.click(window.source, "copy");
    await window.shows(window.preview, /@copy/);
    await window.page.keyboard.press("ArrowDown");
    await window.page.keyboard.press("Home");
    await window.page.keyboard.press("Delete");
    await window.shows(window.preview, /There is no IR:\n.*line 8/);
    await window.page.keyboard.type("d");
    await window.shows(window.preview, /@copy/);
  });

  test("the preview and Run stay with their kernel when lines are inserted above", async () => {
    await window.click(window.source, "chain");
    await window.status("demo.chain").waitFor();
    await window.page.keyboard.press("Control+Home");
    for (const _ of [1, 2, 3]) await window.page.keyboard.press("Enter");
    await window.command("VPTO: Run Kernel on the CPU");
    await window.page.locator(".notification-list-item-message", { hasText: /chain/ }).first().waitFor();
    assert(await window.status("demo.chain").isVisible());
    await window.command("Notifications: Clear All Notifications");
  });

  test("with the server down the preview is marked; a pin outlasts that, and can be removed", async () => {
    await window.click(window.source, "vlds");
    await window.status("demo.copy (f32)").click();
    await window.choose("f16");
    await window.shows(window.preview, /128xf16/);
    await window.command("VPTO: Toggle Inline IR");
    const inlineIr = window.source.locator('.view-line span[class*="TextEditorDecorationType"]').first();
    await inlineIr.waitFor({ state: "attached" });
    configure({ "vpto.server.path": "/no/such/server" });
    await window.status(/IR out of date: Correct the setting/).waitFor();
    await inlineIr.waitFor({ state: "detached" });
    await window.screenshot("server-down");
    configure({});
    await window.status("IR out of date").waitFor({ state: "hidden" });
    await window.command("Notifications: Clear All Notifications");
    await window.status("demo.copy (f16)").click();
    await window.choose("Unpin");
    await window.shows(window.preview, /64xf32/);
  });

  test("deleting a folder clears its diagnostics, and marks what imported from it", async () => {
    mkdirSync(`${window.folder}/drafts`);
    const draft = readFileSync(`${window.folder}/kernels.py`, "utf8").replace("vsqrt", "vsqrz");
    writeFileSync(`${window.folder}/drafts/draft.py`, draft.replace(/from lib.*/, "COLUMNS = 64"));
    await window.click(window.source, "static_range");
    await window.page.keyboard.press("Control+P");
    await window.page.keyboard.type("drafts/draft.py");
    await window.choose("draft.py");
    await errors(1);
    rmSync(`${window.folder}/drafts`, { recursive: true });
    await errors(0);
    await window.page.locator(".tab", { hasText: "kernels.py" }).click();
    await window.status("demo.chain").waitFor();
    await window.status("IR out of date").waitFor({ state: "hidden" });
    rmSync(`${window.folder}/lib`, { recursive: true });
    await window.status("IR out of date").waitFor();
  });
});
