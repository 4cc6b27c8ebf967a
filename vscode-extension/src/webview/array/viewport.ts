// The part of the array that is on screen, and the window to request for it.

import type { ArrayWindow } from "../../protocol";
import { MAX_CELLS, type Point } from "./layout";

/** Elements are averaged until a cell is at least this many pixels wide. */
const MIN_CELL_PIXELS = 1.5;

function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(value, high));
}

/** The axes scale separately, so that an array of 2 x 16384 is still two readable rows. */
export class Axis {
  /** The first element on screen, with a fraction. */
  start = 0;
  /** Pixels for each element. */
  scale = 1;
  pixels = 1;

  constructor(
    readonly count: number,
    private readonly maxScale: number,
  ) {}

  private get fitScale(): number {
    return Math.min(this.pixels / this.count, this.maxScale);
  }

  get maxZoom(): number {
    return this.maxScale / this.fitScale;
  }

  /** The pixels that the array covers. */
  get extent(): number {
    return Math.min(this.pixels, this.toPixel(this.count));
  }

  toPixel(element: number): number {
    return (element - this.start) * this.scale;
  }

  toElement(pixel: number): number {
    return this.start + pixel / this.scale;
  }

  /** The zoom at which `elements` fill the axis. */
  zoomFor(elements: number): number {
    return elements * this.maxScale <= this.pixels ? Infinity : this.pixels / elements / this.fitScale;
  }

  /** The element at the pixel `anchor` stays there. */
  zoom(zoom: number, anchor: number): void {
    const element = this.toElement(anchor);
    this.scale = Math.min(this.fitScale * zoom, this.maxScale);
    this.place(element, anchor);
  }

  place(element: number, pixel: number): void {
    this.start = clamp(element - pixel / this.scale, 0, this.count - this.pixels / this.scale);
  }

  /** Keeps the first cell whole. */
  centre(element: number): void {
    this.place(element - Math.floor(this.pixels / this.scale / 2 - 0.5), 0);
  }

  pan(pixels: number): void {
    this.place(this.start, -pixels);
  }

  reveal(element: number): void {
    if (this.toPixel(element) < 0) this.place(element, 0);
    else if (this.toPixel(element + 1) > this.pixels) this.place(element + 1, this.pixels);
  }

  /** Cells start at multiples of a power of two, so that their colours hold still while panning. */
  cells(): { first: number; count: number; step: number } {
    const { start, scale } = this;
    const end = Math.min(this.count, start + this.pixels / scale);
    const least = Math.max(1, MIN_CELL_PIXELS / scale, (end - start) / (MAX_CELLS - 2));
    const step = 2 ** Math.ceil(Math.log2(least));
    const first = Math.floor(start / step) * step;
    return { first, count: Math.ceil((end - first) / step), step };
  }
}

export class Viewport {
  /** At 1 the whole array fits. */
  private zoom = 1;

  constructor(
    readonly x: Axis,
    readonly y: Axis,
  ) {}

  get isFitted(): boolean {
    return this.zoom === 1;
  }

  private get maxZoom(): number {
    return Math.max(this.x.maxZoom, this.y.maxZoom);
  }

  resize(width: number, height: number): void {
    const showedNumbers = this.zoom > 1 && this.zoom === this.maxZoom;
    this.x.pixels = Math.max(width, 1);
    this.y.pixels = Math.max(height, 1);
    this.zoomBy(showedNumbers ? Infinity : 1, 0, 0);
  }

  zoomBy(factor: number, x = this.x.extent / 2, y = this.y.extent / 2): void {
    this.zoom = clamp(this.zoom * factor, 1, this.maxZoom);
    this.x.zoom(this.zoom, x);
    this.y.zoom(this.zoom, y);
  }

  fit(): void {
    this.zoomBy(0);
  }

  /** Zooms in fully, with `point` in the middle. */
  focus(point: Point): void {
    this.zoomBy(Infinity);
    this.centre(point);
  }

  centre({ row, column }: Point): void {
    this.x.centre(column);
    this.y.centre(row);
  }

  /** Fills the screen with the elements from `first` up to `end`. */
  frame(first: Point, end: Point): void {
    this.zoomBy(Math.min(this.x.zoomFor(end.column - first.column), this.y.zoomFor(end.row - first.row)) / this.zoom);
    this.x.place(first.column, 0);
    this.y.place(first.row, 0);
  }

  pointAt(x: number, y: number): Point {
    return { row: Math.floor(this.y.toElement(y)), column: Math.floor(this.x.toElement(x)) };
  }

  visibleWindow(): ArrayWindow {
    const [x, y] = [this.x.cells(), this.y.cells()];
    return { row: y.first, column: x.first, rows: y.count, columns: x.count, rowStep: y.step, columnStep: x.step };
  }

  save(): [zoom: number, column: number, row: number] {
    return [this.zoom, this.x.start, this.y.start];
  }

  restore([zoom, column, row]: ReturnType<Viewport["save"]>): void {
    this.zoomBy(zoom / this.zoom);
    this.x.place(column, 0);
    this.y.place(row, 0);
  }
}
