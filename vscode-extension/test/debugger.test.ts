import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe, test } from "node:test";
import { eventually, type Window, Workbench } from "./workbench";

const KERNELS = `import tilelang_dsl as pto


# vpto: run {"input": "in.npz", "expected": "out.npz"}
@pto.vkernel(op="demo.double", dtypes=[(pto.f32, pto.f32)])
def double(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(4):
        loaded = pto.vlds(x[row, 0:])
        twice = pto.vadd(loaded, loaded, every)
        pto.vsts(twice, y[row, 0:], every)


@pto.vkernel(op="demo.clear", dtypes=[(pto.f32,)])
def clear(y: pto.Tile):
    pto.vsts(pto.vbr(0.0), y[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
`;

// x[i, j] is 64 * i + j, and one expected element is wrong.
const DATA = `import numpy as np
x = np.arange(256, dtype=np.float32).reshape(4, 64)
np.savez("in.npz", x=x)
np.savez("out.npz", y=np.where(x == 133, -1, 2 * x))
`;

describe("the debugger and the array viewer", () => {
  let window: Window;
  const viewer = () => window.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const variable = (name: string) =>
    window.page.locator(".debug-variables .monaco-list-row", {
      has: window.page.locator(".name", { hasText: new RegExp(`^${name}\\b`) }),
    });
  const stoppedAt = (line: RegExp) =>
    eventually(async () => assert.match(await window.lit(window.source, ".debug-top-stack-frame-line"), line));
  const selects = (text: RegExp) => viewer().locator(".selection", { hasText: text }).waitFor();
  const goToIndex = async (index: string) => {
    await viewer().getByLabel("Go to index").fill(index);
    await viewer().getByLabel("Go to index").press("Enter");
  };
  const stop = async () => {
    await window.command("Debug: Stop");
    await window.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  };

  before(async () => {
    window = await (await Workbench.shared()).open("debugging", { "double.py": KERNELS, "tool.py": "import sys\n" });
    execFileSync(`${window.folder}/.venv/bin/python`, ["-c", DATA], { cwd: window.folder });
    await window.page.setViewportSize({ width: 1500, height: 800 });
  });
  after(() => window.page.close());

  test("with no breakpoint, the lens stops on entry", async () => {
    await window.lens(window.source, /^Debug$/).click();
    await stoppedAt(/every = /);
    await stop();
  });

  test("F5 outside a kernel asks which, stops at a breakpoint, and steps", async () => {
    await window.click(window.source, "vlds");
    await window.page.keyboard.press("F9");
    await window.page.keyboard.press("Control+Home");
    await window.page.keyboard.press("F5");
    await window.choose("double");
    await stoppedAt(/loaded = /);
    await window.page.keyboard.press("F5");
    await variable("row").filter({ hasText: /1$/ }).waitFor();
    await window.page.keyboard.press("F10");
    await stoppedAt(/twice = /);
  });

  test("hover evaluates a whole subscript expression", async () => {
    await window.source.locator(".view-line", { hasText: "vlds" }).getByText(":", { exact: true }).hover();
    await window.page.locator(".debug-hover-widget", { hasText: /64.*65.*66/ }).waitFor();
    await window.page.mouse.move(0, 0);
  });

  test("a vector expands into lanes", async () => {
    // The lanes need the room.
    for (const pane of ["Watch", "Call Stack", "Breakpoints"]) await window.page.getByLabel(`${pane} Section`).click();
    await variable("loaded").locator(".monaco-tl-twistie").click();
    await variable("\\[5").filter({ hasText: "69" }).waitFor();
    await variable("loaded").locator(".monaco-tl-twistie").click();
  });

  test("a variable's button opens the viewer, which follows the stops", async () => {
    await variable("loaded").hover();
    await variable("loaded").getByLabel("View Array").click();
    await goToIndex("5");
    await selects(/^loaded\[5\] = 69\b/);
    await window.screenshot("lanes");
    await window.command("Debug: Continue");
    await variable("row").filter({ hasText: /2$/ }).waitFor();
    await window.command("Debug: Step Over");
    await selects(/^loaded\[5\] = 133\b/);
  });

  test("at a stop, the viewer goes back to the write of a tile's element", async () => {
    await viewer().getByLabel("Array", { exact: true }).selectOption({ label: "y" });
    await viewer().getByText("f32[4, 64]").waitFor();
    await goToIndex("0, 3");
    await selects(/^y\[0, 3\] = 6\b/);
    await viewer().getByText("Go to the line that wrote this").click();
    await stoppedAt(/vsts\(twice/);
    await variable("row").filter({ hasText: /0$/ }).waitFor();
    await stop();
    await viewer().getByText("Out of date. The debug session has ended.").waitFor();
  });

  test("after a run, the viewer shows the mismatch, and starts the debugger at its write", async () => {
    await window.lens(window.source, /^Run$/).click();
    await window.lens(window.source, /^Failed/).click();
    await viewer().getByText("1 mismatch").waitFor();
    await window.command("Notifications: Clear All Notifications");
    await viewer().getByText("First mismatch").click();
    await selects(/^y\[2, 5\] = 266\b.*expected -1\b.*mismatch/);
    await viewer().getByText("Fit").click();
    await viewer()
      .locator(".map[aria-busy=false]")
      .hover({ position: { x: 40, y: 30 } });
    await viewer()
      .locator(".tooltip", { hasText: /^y\[0, \d+\] = / })
      .waitFor();
    await window.screenshot("mismatch");
    await viewer().getByText("Go to the line that wrote this").click();
    await stoppedAt(/vsts\(twice/);
    await variable("row").filter({ hasText: /2$/ }).waitFor();
    await stop();
  });

  test("an edit puts the run out of date, and the viewer runs it again", async () => {
    await window.replace("vadd", "vmul");
    await viewer().getByText("Out of date. The kernel or its data has changed").waitFor();
    await viewer().getByText("Run again").click();
    await selects(/^y\[2, 5\] = 17689\b/);
  });

  test("F5 in another Python file stays with Python's debugger", async () => {
    await window.click(window.source, "vmul");
    await window.command("View: Close Editors in Other Groups");
    await window.page.keyboard.press("Control+P");
    await window.page.keyboard.type("tool.py");
    await window.choose("tool.py");
    await window.click(window.source, "sys");
    await window.page.keyboard.press("F5");
    await window.page.getByText("Python's debugger was chosen").first().waitFor();
  });
});
