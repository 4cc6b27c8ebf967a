import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import type { FrameLocator } from "playwright-core";
import { eventually, type Window, Workbench } from "./workbench";

const KERNEL = readFileSync("../examples/double_buffer.py", "utf8")
  .replace(/^# vpto: run .*\n/m, "")
  .replace("@pto.vkernel", '# vpto: run {"scalars": {"length": 1000000}}\n@pto.vkernel');

describe("the timeline", () => {
  let window: Window;
  let page: FrameLocator;
  const drawn = () => page.locator('.chart[aria-busy="false"]').waitFor();
  const cyclesInView = async () => {
    await drawn();
    const text = (await page.locator(".position").innerText()).replaceAll(",", "");
    const [start = 0, end = 0] = text.match(/\d+/g)?.map(Number) ?? [];
    return end - start;
  };
  /** Moves the mouse along the row of loads until the tooltip matches. */
  const pointAt = async (tooltip: RegExp) => {
    let step = 0;
    await eventually(async () => {
      const row = await page.locator(".row-label", { hasText: "MTE2" }).boundingBox();
      const canvas = await page.locator("canvas").boundingBox();
      assert(row && canvas);
      await window.page.mouse.move(canvas.x + ((100 + 17 * step++) % canvas.width), row.y + row.height - 3);
      assert(await page.locator(".tooltip").isVisible());
      assert.match(await page.locator(".tooltip").innerText(), tooltip);
    });
  };

  before(async () => {
    window = await (await Workbench.shared()).open("timeline", { "copy.py": KERNEL });
    page = window.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await window.command("View: Close Primary Side Bar");
    await window.click(window.source, "ITEM_BYTES");
    await window.page.keyboard.press("Control+End");
  });
  after(() => window.page.close());

  test("opens from the lens, zooms, goes to a line, and is marked after an edit", async () => {
    await window.lens(window.source, "Profile").click();
    assert.match(await page.locator(".bound").innerText(), /bound by MTE[23]/);
    await window.lens(window.source, /Profile:\s[\d,]+\scycles/).waitFor();
    const whole = await cyclesInView();
    assert.match(await page.locator(".overlap").innerText(), /Overlap hides >?9\d%/);
    await pointAt(/^Mostly copy_gm_to_ubuf on MTE2/);

    await window.page.mouse.wheel(0, -1400);
    await eventually(async () => assert((await cyclesInView()) < whole / 50));
    await pointAt(/^copy_gm_to_ubuf on MTE2\n.*\nMoves 8,192 bytes/);
    await window.screenshot("timeline");
    await window.page.mouse.down();
    await window.page.mouse.up();
    const line = KERNEL.split("\n").findIndex((text) => text.includes("pto.copy_gm_to_ubuf(")) + 1;
    await window.page.locator(".statusbar-item", { hasText: `Ln ${line},` }).waitFor();

    await window.page.keyboard.press("End");
    await window.page.keyboard.type("  # edited");
    await page.locator(".banner", { hasText: "Out of date" }).waitFor();
    await page.locator("canvas").press("0");
    await eventually(async () => assert.equal(await cyclesInView(), whole));
  });
});
