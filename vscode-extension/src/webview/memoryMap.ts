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
  tiles.forEach(({ name, address, size }, tile) => {
    const block = element("button", "block");
    block.style.left = `${(100 * address) / scale}%`;
    block.style.width = `${(100 * size) / scale}%`;
    block.title = block.ariaLabel = `${name}: ${bytes(size)} at ${address}`;
    const extent = element("span", "muted", `${bytes(size)} at 0x${address.toString(16)}`);
    const entry = element("button", "entry", element("span", "swatch"), element("code", "", name), extent);
    for (const button of [block, entry]) {
      button.style.setProperty("--colour", `var(--vscode-charts-${COLOURS[tile % COLOURS.length]})`);
      button.onclick = () => editor.postMessage({ memory, tile });
    }
    bar.append(block);
    legend.append(entry);
  });
  const usage = element("span", used > capacity ? "over" : "muted", `${bytes(used)} of ${bytes(capacity)}`);
  return element("section", "", element("h2", "", space, usage), bar, legend);
}

window.addEventListener("message", ({ data }: MessageEvent<MapModel>) => {
  // Redrawing the same map would swallow a click that is under way.
  if (JSON.stringify(data) === drawn) return;
  drawn = JSON.stringify(data);
  const parts = [element("h1", "", data.title), element("p", "muted", data.note), ...data.memories.map(section)];
  document.querySelector("main")?.replaceChildren(...parts);
});
editor.postMessage("ready");
