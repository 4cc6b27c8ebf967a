// Runs in the array viewer's page: its toolbar, status line and tooltip, and the messages to and from the extension.

import type { ViewerEvent, ViewerMessage, ViewerState } from "../arrayViewer";
import { coalesced } from "../coalesced";
import type { ArrayResult } from "../protocol";
import { Mark } from "./array/cells";
import { type FetchWindow, HeatMap, type Reading, type SavedView } from "./array/heatMap";
import { elementUnder, listen } from "./array/input";
import type { Point } from "./array/layout";
import { legend } from "./array/legend";
import { markLabels } from "./array/marks";
import { element, onThemeChange } from "./lib/dom";

/** The view of each array, by its ID and shape. It outlasts stops, runs and reloads of the page. */
type SavedViews = Record<string, SavedView>;

declare function acquireVsCodeApi(): {
  postMessage(event: ViewerEvent): void;
  getState(): SavedViews | undefined;
  setState(views: SavedViews): void;
};

const HINT = "Click an element to select it. Scroll to zoom, drag to pan.";
const KEYS = "Arrow keys select, Shift and arrow keys pan, plus and minus zoom, F fits, M goes to the first mismatch";

const editor = acquireVsCodeApi();
const views = editor.getState() ?? {};
const pending = new Map<number, (window: ArrayResult["window"]) => void>();
let requests = 0;
let state: ViewerState | undefined;
let map: HeatMap | undefined;
let hovered: MouseEvent | undefined;

function button(label: string, title: string, onclick: () => void, className = ""): HTMLButtonElement {
  return Object.assign(element("button", className, label), { title, onclick });
}

const picker = Object.assign(element("select", ""), { ariaLabel: "Array" });
const description = element("span", "description muted");
const index = Object.assign(element("input", ""), { placeholder: "Go to index", ariaLabel: "Go to index" });
const fit = button("Fit", "Show the whole array (F)", () => {
  map?.viewport.fit();
  map?.moved();
});
const mismatch = button("First mismatch", "Go to the first mismatch (M)", goToMismatch);
const tools = element("span", "tools", mismatch, index, fit);
const noteText = element("span", "");
const rerun = button("Run again", "Run the kernel again", () => editor.postMessage({ kind: "run" }));
const note = Object.assign(element("div", "note", noteText, rerun), { role: "status" });
const key = element("div", "legend");
const canvas = Object.assign(element("canvas", "map"), { tabIndex: 0, role: "application", ariaLabel: KEYS });
const tooltip = Object.assign(element("div", "tooltip"), { hidden: true });
const selection = Object.assign(element("span", "selection"), { role: "status" });
const writes = [
  button("Go to the line that wrote this", "Stop just after the last write (Enter)", () => goToWrite(false), "primary"),
  button("…that computed it", "Follow plain copies back to the store (Shift+Enter)", () => goToWrite(true)),
];
const resolution = element("span", "resolution muted");
// Above the cells, where notifications do not cover them.
const actions = element("div", "tools", ...writes, resolution);
const body = element("div", "array", key, selection, actions, element("div", "frame", canvas));

function viewKey({ selected, array }: ViewerState): string {
  return JSON.stringify([selected, array?.shape]);
}

function fetcher(revision: number): FetchWindow {
  return (window) =>
    new Promise((resolve) => {
      pending.set(++requests, resolve);
      editor.postMessage({ kind: "window", id: requests, revision, window });
    });
}

function describe(shown: HeatMap, point: Point, reading: Reading | undefined): HTMLElement[] {
  const name = `${shown.array.name}[${shown.layout.indexAt(point).join(", ")}]`;
  const hasValue = reading?.text !== undefined && !(reading.marks & Mark.undefined);
  const labels = markLabels((reading?.marks ?? 0) & ~Mark.nonFinite);
  return [
    element("code", "", hasValue ? `${name} = ${reading.text}` : name),
    ...(reading?.expected === undefined
      ? []
      : [element("span", "", " expected ", element("code", "", reading.expected))]),
    ...(labels.length > 0 ? [element("strong", "", ` ${labels.join(", ")}`)] : []),
  ];
}

function enableWrites(): void {
  for (const each of writes) each.disabled = !map?.selected || state?.isStale !== false;
}

const showSelection = coalesced(async () => {
  const [shown, point] = [map, map?.selected];
  const parts = shown && point ? describe(shown, point, await shown.read(point)) : [element("span", "muted", HINT)];
  selection.replaceChildren(...parts);
  enableWrites();
});

const showTooltip = coalesced(async () => {
  const [shown, event] = [map, hovered];
  const point = shown && event && (await elementUnder(shown, event));
  if (point) tooltip.replaceChildren(...describe(shown, point, await shown.read(point)));
  tooltip.hidden = !point || !hovered;
  if (!hovered) return;
  const { clientX, clientY } = hovered;
  const isLow = clientY + 18 + tooltip.offsetHeight > innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${isLow ? clientY - tooltip.offsetHeight - 8 : clientY + 18}px`;
});

function hover(event: MouseEvent | undefined): void {
  hovered = event;
  void showTooltip();
}

function select(point: Point): void {
  if (!map) return;
  map.selected = point;
  map.update();
  void showSelection();
}

function goTo(point: Point): void {
  map?.viewport.focus(point);
  map?.moved();
  select(point);
  hover(undefined);
  canvas.focus();
}

function goToMismatch(): void {
  const [row, column] = map?.array.firstMismatch ?? [];
  if (map && row !== undefined && column !== undefined) goTo(map.layout.wrap({ row, column }));
}

function goToWrite(throughCopies: boolean): void {
  if (!map?.selected || state?.isStale) return;
  editor.postMessage({ kind: "goToWrite", write: { index: map.layout.indexAt(map.selected), throughCopies } });
}

function onPaint(): void {
  if (!map || !state) return;
  key.replaceChildren(...legend(map));
  const { rowStep, columnStep } = map.viewport.visibleWindow();
  resolution.textContent = rowStep * columnStep > 1 ? `Means of ${rowStep} × ${columnStep}` : "";
  resolution.title = `Each cell is the mean of ${rowStep} × ${columnStep} elements`;
  canvas.ariaBusy = String(!map.isLoaded);
  views[viewKey(state)] = map.save();
  editor.setState(views);
}

function fillPicker({ groups, selected }: ViewerState): void {
  const toGroup = ({ label, arrays }: ViewerState["groups"][number]) => {
    const options = arrays.map(({ id, label }) => new Option(label, id, false, id === selected));
    return Object.assign(element("optgroup", "", ...options), { label });
  };
  picker.replaceChildren(...groups.map(toGroup));
  picker.hidden = groups.length === 0;
}

function show(next: ViewerState): void {
  const { array } = next;
  const isNew = next.revision !== state?.revision;
  if (JSON.stringify([next.groups, next.selected]) !== JSON.stringify([state?.groups, state?.selected]))
    fillPicker(next);
  state = next;
  description.textContent = array ? `${array.dtype}[${array.shape.join(", ")}] ${next.origin}` : "";
  noteText.textContent = next.note;
  note.hidden = !next.note;
  note.classList.toggle("stale", next.isStale);
  rerun.hidden = !next.canRun;
  mismatch.hidden = !array?.firstMismatch;
  body.hidden = tools.hidden = !array || array.rows * array.columns === 0;
  body.classList.toggle("stale", next.isStale);
  if (isNew) {
    map?.dispose();
    map = array && !body.hidden ? new HeatMap(array, canvas, fetcher(next.revision), onPaint) : undefined;
    const saved = views[viewKey(next)];
    if (saved) map?.restore(saved);
    canvas.ariaBusy = "true";
    map?.update();
    index.value = "";
    hover(undefined);
    void showSelection();
  }
  enableWrites();
}

picker.onchange = () => editor.postMessage({ kind: "pick", id: picker.value });
index.oninput = () => index.setCustomValidity("");
index.onkeydown = ({ key }) => {
  if (key !== "Enter" || !map) return;
  const point = map.layout.parse(index.value);
  if (point) return goTo(point);
  const ranges = map.array.shape.map((extent) => `0 to ${extent - 1}`).join(", ");
  index.setCustomValidity(`Enter one index for each axis: ${ranges}`);
  index.reportValidity();
};
listen(canvas, () => map, { select, hover, goToWrite, goToMismatch });
new ResizeObserver(() => {
  map?.resize();
  map?.update();
}).observe(canvas);
onThemeChange(() => {
  map?.applyTheme();
  map?.update();
});
window.addEventListener("message", ({ data }: MessageEvent<ViewerMessage>) => {
  if (data.kind === "state") return show(data);
  pending.get(data.id)?.(data.window);
  pending.delete(data.id);
});

picker.hidden = tools.hidden = note.hidden = body.hidden = true;
document.querySelector("main")?.append(element("header", "", picker, description, tools), note, body, tooltip);
editor.postMessage({ kind: "ready" });
