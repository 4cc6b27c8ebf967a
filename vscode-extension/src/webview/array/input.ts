// The mouse and the keyboard on the heat map.

import type { HeatMap } from "./heatMap";
import type { Point } from "./layout";
import { MARK_PIXELS } from "./painter";

export interface Actions {
  select(point: Point): void;
  hover(event: MouseEvent | undefined): void;
  goToWrite(throughCopies: boolean): void;
  goToMismatch(): void;
}

const ARROWS: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};
/** A press that moves less than this many pixels is a click. */
const DRAG_THRESHOLD = 4;

export async function elementUnder(map: HeatMap, event: MouseEvent): Promise<Point | undefined> {
  const point = map.elementAt(event);
  return point && map.snapToMark(point, MARK_PIXELS);
}

function moveSelection(map: HeatMap, [down, right]: [number, number], actions: Actions): void {
  const { viewport, selected } = map;
  const { rowStep, columnStep } = viewport.visibleWindow();
  const point = selected
    ? { row: selected.row + down * rowStep, column: selected.column + right * columnStep }
    : viewport.pointAt(0, 0);
  if (!map.layout.contains(point)) return;
  viewport.x.reveal(point.column);
  viewport.y.reveal(point.row);
  actions.select(point);
}

/** Returns false for a key that has no meaning here. */
function press(map: HeatMap, { key, shiftKey }: KeyboardEvent, actions: Actions): boolean {
  const { viewport } = map;
  const pan = (down: number, right: number) => {
    viewport.y.pan(-down * viewport.y.pixels);
    viewport.x.pan(-right * viewport.x.pixels);
  };
  const zoom = (factor: number) => {
    viewport.zoomBy(factor);
    if (map.selected) viewport.centre(map.selected);
  };
  const arrow = ARROWS[key];
  const keys: Record<string, () => void> = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    f: () => viewport.fit(),
    m: actions.goToMismatch,
    Enter: () => actions.goToWrite(shiftKey),
    PageUp: () => pan(-1, 0),
    PageDown: () => pan(1, 0),
    Home: () => viewport.x.place(0, 0),
    End: () => viewport.x.place(viewport.x.count, 0),
  };
  if (!arrow) keys[key]?.();
  else if (shiftKey) pan(arrow[0] / 4, arrow[1] / 4);
  else moveSelection(map, arrow, actions);
  return arrow !== undefined || key in keys;
}

export function listen(canvas: HTMLCanvasElement, current: () => HeatMap | undefined, actions: Actions): void {
  const on = <Type extends keyof HTMLElementEventMap>(
    type: Type,
    handle: (map: HeatMap, event: HTMLElementEventMap[Type]) => unknown,
  ) =>
    canvas.addEventListener(type, (event) => {
      const map = current();
      if (map) handle(map, event);
    });
  let drag: { last: PointerEvent; distance: number } | undefined;

  on("pointerdown", (_, event) => {
    if (event.button !== 0) return;
    drag = { last: event, distance: 0 };
    canvas.setPointerCapture(event.pointerId);
  });
  on("pointermove", (map, event) => {
    if (!drag) return actions.hover(event);
    const [right, down] = [event.clientX - drag.last.clientX, event.clientY - drag.last.clientY];
    drag = { last: event, distance: drag.distance + Math.hypot(right, down) };
    if (drag.distance < DRAG_THRESHOLD) return;
    actions.hover(undefined);
    map.viewport.x.pan(right);
    map.viewport.y.pan(down);
    map.moved();
  });
  on("pointerup", async (map, event) => {
    const isClick = drag !== undefined && drag.distance < DRAG_THRESHOLD;
    drag = undefined;
    const point = isClick && (await elementUnder(map, event));
    if (point && map === current()) actions.select(point);
  });
  on("pointercancel", () => {
    drag = undefined;
  });
  on("pointerleave", () => actions.hover(undefined));
  on("dblclick", async (map, event) => {
    const point = await elementUnder(map, event);
    actions.hover(undefined);
    if (point) map.viewport.focus(point);
    map.moved();
  });
  on("wheel", (map, event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (isSideways || event.shiftKey) map.viewport.x.pan(-unit * (isSideways ? event.deltaX : event.deltaY));
    else map.viewport.zoomBy(2 ** ((-unit * event.deltaY) / 200), ...map.locate(event));
    actions.hover(undefined);
    map.moved();
  });
  on("keydown", (map, event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !press(map, event, actions)) return;
    event.preventDefault();
    actions.hover(undefined);
    map.moved();
  });
}
