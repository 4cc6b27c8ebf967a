// Runs in the memory map's page.

import type { MapEvent, MapModel } from "../memoryMap";
import type { Memory } from "../protocol";
import { element } from "./lib/dom";

declare function acquireVsCodeApi(): { postMessage(event: MapEvent): void };

const editor = acquireVsCodeApi();
const COLOURS = ["blue", "green", "purple", "yellow", "red"];
let drawn = "";

function bytes(count: number): string {
  return count < 1024 ? `${count} B` : `${Number((count / 1024).toFixed(1))} KiB`;
}

function section({ space, used, capacity, tiles }: Memory, memory: number): HTMLElement {
  const scale = Math.max(capacity, ...tiles.map(({ address, size }) => address + size));
  const bar = element("div", "bar");
  const legend = element("div", "legend");
  tiles.forEach(({ name, address, size, overflows }, tile) => {
    const block = element("button", "block");
    block.style.left = `${(100 * address) / scale}%`;
    block.style.width = `${(100 * size) / scale}%`;
    block.title = block.ariaLabel = `${name}: ${bytes(size)} at ${address}`;
    const extent = element("span", "muted", `${bytes(size)} at 0x${address.toString(16)}`);
    const entry = element("button", "entry", element("span", "swatch"), element("code", "", name), extent);
    if (overflows) entry.append(element("span", "over", "does not fit"));
    for (const button of [block, entry]) {
      button.style.setProperty("--colour", `var(--vscode-charts-${COLOURS[tile % COLOURS.length]})`);
      button.onclick = () => editor.postMessage({ memory, tile });
    }
    bar.append(block);
    legend.append(entry);
  });
  const excess = Math.max(
    0,
    ...tiles.map(({ address, size, overflows }) => (overflows ? address + size - capacity : 0)),
  );
  if (excess > 0) {
    const overflow = element("div", "overflow");
    overflow.style.left = `${(100 * capacity) / scale}%`;
    bar.append(overflow);
  }
  const share = `${bytes(used)} of ${bytes(capacity)}`;
  const usage =
    excess > 0 ? element("span", "over", `${share}: ${bytes(excess)} over`) : element("span", "muted", share);
  return element("section", "", element("h2", "", space, usage), bar, legend);
}

window.addEventListener("message", ({ data }: MessageEvent<MapModel>) => {
  // Redrawing the same map would swallow a click that is under way.
  if (JSON.stringify(data) === drawn) return;
  drawn = JSON.stringify(data);
  const { title, note, problem, memories } = data;
  const mark = memories.length > 0 ? "Out of date" : "There is no memory map";
  const banner = problem ? element("div", "banner", `${mark}: ${problem}`) : element("p", "muted", note);
  const map = element("div", problem ? "is-stale" : "", ...memories.map(section));
  document.querySelector("main")?.replaceChildren(element("h1", "", title), banner, map);
});
editor.postMessage("ready");
