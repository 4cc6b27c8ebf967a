// The state of the heat map: the array, the viewport, the selection, and the windows that were fetched for them.

import { coalesced } from "../../coalesced";
import type { ArrayResult, ArrayWindow } from "../../protocol";
import { Cells, Mark } from "./cells";
import { ColourScale, readTheme } from "./colours";
import { Layout, MAX_CELLS, type Point } from "./layout";
import { CHARACTER, leftMargin, Painter, type Scene, TOP_MARGIN } from "./painter";
import { Axis, Viewport } from "./viewport";

export type FetchWindow = (window: ArrayWindow) => Promise<ArrayResult["window"]>;

/** One element, exactly. */
export interface Reading {
  text: string | undefined;
  expected: string | undefined;
  marks: number;
}

export interface SavedView {
  /** Absent until the user moves it. */
  viewport: ReturnType<Viewport["save"]> | undefined;
  selected: Point | undefined;
}

const CELL_HEIGHT = 24;
const RIGHT_MARGIN = 8;

/** Wide enough for the array's numbers. */
function cellWidth({ dtype, min, max }: ArrayResult): number {
  const characters = dtype.includes("f") ? 8 : Math.max(3, String(min ?? 0).length, String(max ?? 0).length);
  return 12 + CHARACTER * characters;
}

/** Shows one state of one array. The next stop or run gets a new heat map. */
export class HeatMap implements Scene {
  layout: Layout;
  viewport: Viewport;
  selected: Point | undefined;
  theme = readTheme();
  scale: ColourScale;
  /** The marks in any window so far, so that the legend holds still. */
  seenMarks = 0;
  private overview: Cells | undefined;
  private detail: Cells | undefined;
  private readonly painter: Painter;
  private isPaintScheduled = false;
  private wasMoved = false;
  private isDisposed = false;
  /** One request at a time, for the latest viewport, so that dragging never builds a queue. */
  readonly load = coalesced(() => this.fetchVisible());

  constructor(
    readonly array: ArrayResult,
    private readonly canvas: HTMLCanvasElement,
    private readonly fetchWindow: FetchWindow,
    private readonly onPaint: () => void,
  ) {
    this.painter = new Painter(canvas);
    this.scale = new ColourScale(array.min ?? 0, array.max ?? 0);
    [this.layout, this.viewport] = this.arrange();
    this.resize();
  }

  get layers(): Cells[] {
    const isCovered = this.detail?.covers(this.viewport.visibleWindow());
    return [isCovered ? undefined : this.overview, this.detail].filter((cells) => cells !== undefined);
  }

  get isLoaded(): boolean {
    return this.detail?.covers(this.viewport.visibleWindow()) ?? false;
  }

  dispose(): void {
    this.isDisposed = true;
  }

  save(): SavedView {
    return {
      viewport: this.wasMoved ? this.viewport.save() : undefined,
      selected: this.selected && this.layout.unwrap(this.selected),
    };
  }

  restore({ viewport, selected }: SavedView): void {
    if (viewport) this.viewport.restore(viewport);
    this.wasMoved = viewport !== undefined;
    this.selected = selected && this.layout.wrap(selected);
  }

  applyTheme(): void {
    this.theme = readTheme();
    this.scale = new ColourScale(this.array.min ?? 0, this.array.max ?? 0);
  }

  resize(): void {
    const [layout, viewport] = this.arrange();
    if (layout.columns !== this.layout.columns) {
      this.selected &&= layout.wrap(this.layout.unwrap(this.selected));
      [this.layout, this.viewport, this.overview, this.detail] = [layout, viewport, undefined, undefined];
    }
    const { clientWidth, clientHeight } = this.canvas;
    this.viewport.resize(clientWidth - leftMargin(layout) - RIGHT_MARGIN, clientHeight - TOP_MARGIN - 2);
  }

  /** Paints what is at hand, and fetches what is missing. */
  update(): void {
    this.schedulePaint();
    void this.load();
  }

  /** The user has panned or zoomed. */
  moved(): void {
    this.wasMoved = true;
    this.update();
  }

  /** The position of a mouse event within the cells. */
  locate({ clientX, clientY }: MouseEvent): [x: number, y: number] {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left - leftMargin(this.layout), clientY - top - TOP_MARGIN];
  }

  elementAt(event: MouseEvent): Point | undefined {
    const [x, y] = this.locate(event);
    const point = this.viewport.pointAt(x, y);
    const isOnCells = x >= 0 && y >= 0 && x < this.viewport.x.extent && y < this.viewport.y.extent;
    return isOnCells && this.layout.contains(point) ? point : undefined;
  }

  async read(point: Point): Promise<Reading | undefined> {
    const isAtHand = this.detail?.text && this.detail.find(point) !== undefined;
    const cells = isAtHand
      ? this.detail
      : await this.fetch({ ...point, rows: 1, columns: 1, rowStep: 1, columnStep: 1 });
    const cell = cells?.find(point);
    if (!cells || cell === undefined) return undefined;
    return { text: cells.text?.[cell], expected: cells.expected?.[cell], marks: cells.marks[cell] ?? 0 };
  }

  /** A mark is drawn larger than a tiny element, so pointing at it means the nearest element that has it. */
  async snapToMark(point: Point, reach: number): Promise<Point> {
    const { x, y } = this.viewport;
    const notable = Mark.mismatch | Mark.nonFinite;
    const radius = (axis: Axis) => (axis.scale < reach ? Math.ceil(reach / axis.scale) : 0);
    const nearest = (cells: Cells | undefined, down: number, across: number) =>
      cells?.nearest(point, notable, down, across, y.scale / x.scale);
    let cells = this.detail;
    let found = nearest(cells, radius(y), radius(x));
    // Look inside the marked cell, at a finer resolution each time.
    while (found && cells?.isAveraged) {
      const { rowStep, columnStep } = cells.window;
      const [rows, columns] = [Math.min(rowStep, MAX_CELLS), Math.min(columnStep, MAX_CELLS)];
      cells = await this.fetch({ ...found, rows, columns, rowStep: rowStep / rows, columnStep: columnStep / columns });
      found = nearest(cells, Infinity, Infinity);
    }
    return found ?? point;
  }

  private arrange(): [Layout, Viewport] {
    const width = cellWidth(this.array);
    const layout = new Layout(this.array, (this.canvas.clientWidth - 40) / width);
    return [layout, new Viewport(new Axis(layout.columns, width), new Axis(layout.rows, CELL_HEIGHT))];
  }

  private async fetch(window: ArrayWindow): Promise<Cells | undefined> {
    const { layout } = this;
    const whole = { row: 0, column: 0, rowStep: 1, columnStep: 1 };
    const data = await this.fetchWindow(layout.isWrapped ? { ...whole, rows: 1, columns: this.array.columns } : window);
    if (!data || layout !== this.layout) return undefined;
    return new Cells(data, layout.isWrapped ? { ...whole, rows: layout.rows, columns: layout.columns } : data);
  }

  private async fetchVisible(): Promise<void> {
    if (this.isDisposed || (this.isLoaded && !this.lacksText())) return;
    const isWhole = this.viewport.isFitted;
    const window = this.viewport.visibleWindow();
    const cells = isWhole && this.overview?.covers(window) ? this.overview : await this.fetch(window);
    if (!cells) return;
    this.seenMarks |= cells.allMarks;
    if (isWhole) this.overview = cells;
    // A kernel often uses a small part of a large tile, so start with that part.
    const used = isWhole && !this.wasMoved && this.array.undefined > 0 && cells.definedBounds();
    if (used) this.viewport.frame(...used);
    if (used && !this.viewport.isFitted) return this.fetchVisible();
    this.detail = cells;
    this.schedulePaint();
  }

  /** A large window comes without text, so zooming into it takes another request. */
  private lacksText(): boolean {
    const { rows, columns } = this.viewport.visibleWindow();
    return !this.detail?.text && !this.detail?.isAveraged && rows * columns <= 8192;
  }

  private schedulePaint(): void {
    if (this.isPaintScheduled) return;
    this.isPaintScheduled = true;
    requestAnimationFrame(() => {
      this.isPaintScheduled = false;
      // Until its first window arrives, the last picture stays, so that stepping does not flicker.
      if (this.isDisposed || !this.detail) return;
      this.painter.paint(this);
      this.onPaint();
    });
  }
}
