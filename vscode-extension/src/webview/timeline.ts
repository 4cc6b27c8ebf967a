// Runs in the timeline's page: keeps the view, asks for its events, and handles the mouse and the keyboard.

import type { ProfileSummary, TimelineQuery, TimelineResult } from "../profileProtocol";
import type { TimelineMessage, TimelinePageEvent } from "../timeline";
import { element, onThemeChange } from "./lib/dom";
import { type Bar, barAt, barsOf } from "./timeline/bars";
import { layOut, type Row, rowAt } from "./timeline/layout";
import { paint, type Scene } from "./timeline/painter";
import { count, cutNotice, header, overlapSummary, rowLabel, tooltip } from "./timeline/text";
import { MIN_CYCLES, Viewport } from "./timeline/viewport";

/** Outlives the page, which the editor reloads whenever it was hidden. */
interface SavedView {
  id: string;
  block: number;
  start: number;
  end: number;
}

declare function acquireVsCodeApi(): {
  postMessage(event: TimelinePageEvent): void;
  getState(): SavedView | undefined;
  setState(state: SavedView): void;
};

type Move = (viewport: Viewport) => void;

const ZOOM_IN: Move = (viewport) => viewport.zoom(2);
const ZOOM_OUT: Move = (viewport) => viewport.zoom(0.5);
const FIT: Move = (viewport) => viewport.fit();
const LEFT: Move = (viewport) => viewport.pan(-viewport.width / 5);
const RIGHT: Move = (viewport) => viewport.pan(viewport.width / 5);
// W, A, S and D are the keys of other trace viewers.
const KEYS = new Map<string, Move>([
  ...["+", "=", "w"].map((key) => [key, ZOOM_IN] as const),
  ...["-", "s"].map((key) => [key, ZOOM_OUT] as const),
  ...["0", "f"].map((key) => [key, FIT] as const),
  ...["ArrowLeft", "a"].map((key) => [key, LEFT] as const),
  ...["ArrowRight", "d"].map((key) => [key, RIGHT] as const),
]);
/** In pixels: how far a click may slip, and how far from a bar the pointer may be. */
const TOLERANCE = 3;

const editor = acquireVsCodeApi();
const staleReason = element("span", "");
const staleBanner = element(
  "div",
  "banner stale",
  staleReason,
  button("Profile again", "", () => editor.postMessage({ kind: "profileAgain" })),
);
const cutBanner = element("div", "banner cut");
const summary = element("header", "");
const position = element("span", "muted position");
const labels = element("div", "labels");
const canvas = element("canvas", "");
const plot = element("div", "plot", canvas);
const chart = element("div", "chart", labels, plot);
const overlap = element("div", "overlap");
const tip = element("div", "tooltip");
const blockInput = Object.assign(element("input", ""), { type: "number", min: "0" });
const blockCount = element("span", "");
const blockPicker = element("label", "block", "Block ", blockInput, blockCount);
let profile: ProfileSummary | undefined;
let block = 0;
/** Undefined until the first view of a profile or a block has arrived. */
let scene: Scene | undefined;
let drag: { from: number; last: number; moved: boolean } | undefined;
let frame = 0;

function button(text: string, title: string, action: () => void): HTMLElement {
  return Object.assign(element("button", "", text), { title, ariaLabel: title || text, onclick: action });
}

function legendEntry(kind: string, text: string): HTMLElement {
  return element("span", "", element("span", `swatch ${kind}`), text);
}

function redraw(): void {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => scene && paint(canvas, scene));
  position.textContent = scene ? `Cycles ${count(scene.viewport.start)} to ${count(scene.viewport.end)}` : "Loading…";
}

function request(query: Omit<TimelineQuery, "width">): void {
  chart.ariaBusy = "true";
  editor.postMessage({ kind: "view", query: { ...query, width: Math.max(plot.clientWidth, 1) } });
}

/** Redraws the bars that the page has at once, and asks for those of the new range. */
function move(change: Move): void {
  if (!scene) return;
  const { viewport } = scene;
  viewport.width = Math.max(plot.clientWidth, 1);
  change(viewport);
  const view = { block, start: viewport.start, end: viewport.end };
  editor.setState({ id: scene.profile.id, ...view });
  request(view);
  hover(undefined);
  redraw();
}

function showProfile(shown: ProfileSummary): void {
  profile = shown;
  scene = undefined;
  summary.replaceChildren(...header(shown));
  blockInput.max = String(shown.blocks - 1);
  blockInput.hidden = shown.blocks === 1;
  blockCount.textContent = shown.blocks === 1 ? "0, the only one" : ` (0 to ${shown.blocks - 1})`;
  showStale("");
  labels.replaceChildren();
  overlap.replaceChildren();
  canvas.width = 0;
  redraw();
  const { id, ...saved } = editor.getState() ?? { id: undefined };
  request(id === shown.id ? saved : {});
}

/** Sets up the rows and the range of the first view of a block. */
function sceneFor(shown: ProfileSummary, view: TimelineResult): Scene {
  const layout = layOut(view.rows);
  const placed = (node: HTMLElement, top: number, height?: number) => {
    Object.assign(node.style, { top: `${top}px`, height: height ? `${height}px` : "" });
    return node;
  };
  labels.replaceChildren(
    element("div", "row-label muted ruler-label", "Pipe", element("span", "share", "Busy")),
    ...layout.headings.map(({ core, top }) => placed(element("div", "core", core), top)),
    ...layout.rows.map((row) => placed(rowLabel(row, view.extent.end - view.extent.start), row.top, row.height)),
  );
  chart.style.height = `${layout.height}px`;
  block = blockInput.valueAsNumber = view.block;
  overlap.replaceChildren(...overlapSummary(view));
  cutBanner.hidden = !view.cut;
  cutBanner.textContent = cutNotice(view);
  const viewport = new Viewport(view.extent);
  viewport.width = Math.max(plot.clientWidth, 1);
  viewport.show(view.start, view.end - view.start);
  return { profile: shown, layout, viewport, rows: [], hovered: undefined };
}

function showView(view: TimelineResult | null): void {
  if (!view || !profile) {
    chart.ariaBusy = "false";
    if (!scene) position.textContent = "";
    showStale("Out of date: the server no longer has this profile.");
    return;
  }
  if (!scene || view.block !== block) scene = sceneFor(profile, view);
  scene.rows = view.rows.map((row) => barsOf(row, view));
  const { start, end } = scene.viewport;
  // The answer may be to an earlier request, with another on its way.
  chart.ariaBusy = String(Math.abs(view.start - start) + Math.abs(view.end - end) > MIN_CYCLES);
  showStale(view.stale ? "Out of date: the kernel, its inputs or its settings have changed." : "");
  redraw();
}

function showStale(reason: string): void {
  staleReason.textContent = reason;
  staleBanner.hidden = !reason;
  document.body.classList.toggle("is-stale", Boolean(reason));
}

function hit({ offsetX, offsetY }: MouseEvent): { row: Row; bar: Bar } | undefined {
  if (!scene) return undefined;
  const { layout, viewport } = scene;
  const index = rowAt(layout, offsetY);
  const row = layout.rows[index];
  if (!row) return undefined;
  const height = 1 - (offsetY - row.top) / row.height;
  const reach = (TOLERANCE * viewport.span) / viewport.width;
  const bar = barAt(scene.rows[index]?.bars ?? [], viewport.cycle(offsetX), height, reach);
  return bar && { row, bar };
}

function hover(event: MouseEvent | undefined): void {
  if (!scene) return;
  const found = event && hit(event);
  if (found?.bar !== scene.hovered) redraw();
  scene.hovered = found?.bar;
  tip.hidden = !found;
  canvas.classList.toggle("over-op", found !== undefined && found.bar.op >= 0);
  if (!event || !found) return;
  tip.replaceChildren(...tooltip(scene.profile, scene.layout.rows, found.row, found.bar));
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + 18;
  tip.style.left = `${Math.max(Math.min(event.clientX + 12, clientWidth - tip.offsetWidth - 4), 0)}px`;
  tip.style.top = `${below + tip.offsetHeight < clientHeight ? below : Math.max(event.clientY - tip.offsetHeight - 12, 0)}px`;
}

blockInput.onchange = () => {
  if (blockInput.value && blockInput.checkValidity()) request({ block: blockInput.valueAsNumber });
  else blockInput.valueAsNumber = block;
};
canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  drag = { from: event.clientX, last: event.clientX, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (drag) drag.moved ||= Math.abs(event.clientX - drag.from) > TOLERANCE;
  if (!drag?.moved) return hover(event);
  const pixels = drag.last - event.clientX;
  drag.last = event.clientX;
  move((viewport) => viewport.pan(pixels));
};
canvas.onpointerup = (event) => {
  const op = drag && !drag.moved ? (hit(event)?.bar.op ?? -1) : -1;
  if (op >= 0) editor.postMessage({ kind: "goTo", op, depth: event.shiftKey ? -1 : 0 });
};
canvas.onlostpointercapture = () => {
  drag = undefined;
};
canvas.onpointerleave = () => hover(undefined);
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // Firefox counts in lines.
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * scale, event.deltaY * scale];
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) move((viewport) => viewport.pan(across || down));
    else move((viewport) => viewport.zoom(2 ** (-down / 200), event.offsetX));
  },
  { passive: false },
);
window.addEventListener("keydown", (event) => {
  const change = KEYS.get(event.key);
  if (!change || event.target === blockInput || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  move(change);
});
window.addEventListener("message", ({ data }: MessageEvent<TimelineMessage>) => {
  if ("profile" in data) showProfile(data.profile);
  else if (data.id === profile?.id) showView(data.view);
});
new ResizeObserver(() => move(() => {})).observe(plot);
onThemeChange(redraw);

Object.assign(canvas, { tabIndex: 0, role: "img", ariaLabel: "The ops and waits of each pipe over time" });
staleBanner.hidden = cutBanner.hidden = tip.hidden = true;
const toolbar = element(
  "div",
  "toolbar",
  blockPicker,
  position,
  button("−", "Zoom out (-)", () => move(ZOOM_OUT)),
  button("+", "Zoom in (+)", () => move(ZOOM_IN)),
  button("Fit", "Show the whole run (0)", () => move(FIT)),
);
const legend = element(
  "div",
  "legend muted",
  legendEntry("busy", "Busy"),
  legendEntry("waiting", "Waiting"),
  legendEntry("critical", "Critical path"),
  element("span", "", "↓ From a flag's set to its wait"),
);
const help = element("p", "muted", "Scroll to zoom, drag to pan, and click an op to go to its line.");
document.querySelector("main")?.append(staleBanner, summary, cutBanner, toolbar, chart, overlap, legend, help, tip);
editor.postMessage({ kind: "ready" });
