// Draws the heat map, its numbers, marks and axes.

import { type Cells, Mark } from "./cells";
import type { ColourScale, Theme } from "./colours";
import type { Layout, Point } from "./layout";
import { type Box, MARK_STYLES } from "./marks";
import type { Axis, Viewport } from "./viewport";

export const TOP_MARGIN = 20;
/** The width of a character in the theme's font, rounded up. */
export const CHARACTER = 7;
/** One marked element among millions is drawn at least this large. */
export const MARK_PIXELS = 8;

export interface Scene {
  layout: Layout;
  viewport: Viewport;
  scale: ColourScale;
  theme: Theme;
  /** The overview comes first, and shows wherever the detail has not arrived. */
  layers: Cells[];
  selected: Point | undefined;
}

export function leftMargin(layout: Layout): number {
  return 10 + CHARACTER * layout.rowLabel(layout.rows - 1).length;
}

/** Rounds a number until it fits. Undefined if it cannot, and an integer is never rounded to look like another. */
export function shorten(text: string, room: number): string | undefined {
  if (text.length <= room) return text;
  const value = Number(text);
  if (!Number.isFinite(value)) return undefined;
  for (let digits = Math.min(room, 17); digits >= 2; digits--) {
    const plain = /[.e]/.test(text) ? [value.toPrecision(digits)] : [];
    const fitting = [...plain, value.toExponential(digits - 1)]
      .map((each) => each.replace("e+", "e"))
      .find((each) => each.length <= room);
    if (fitting) return fitting;
  }
  return undefined;
}

export class Painter {
  private readonly context: CanvasRenderingContext2D;
  private readonly images = new WeakMap<Cells, { scale: ColourScale; image: OffscreenCanvas }>();

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.context = canvas.getContext("2d") as CanvasRenderingContext2D;
  }

  paint(scene: Scene): void {
    const { canvas, context } = this;
    // Setting the size also clears the canvas and its state.
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(leftMargin(scene.layout), TOP_MARGIN);
    context.font = scene.theme.font;
    context.textBaseline = "middle";
    context.imageSmoothingEnabled = false;
    this.axes(scene);
    context.beginPath();
    context.rect(-1, -1, scene.viewport.x.extent + 2, scene.viewport.y.extent + 2);
    context.clip();
    for (const cells of scene.layers) {
      this.heatMap(scene, cells);
      this.gridLines(scene, cells);
      this.marks(scene, cells);
      this.numbers(scene, cells);
    }
    this.selection(scene);
  }

  private heatMap({ viewport, scale }: Scene, cells: Cells): void {
    const box = boxOf(viewport, cells, 0, 0, cells.window.rows, cells.window.columns);
    if (this.images.get(cells)?.scale !== scale) this.images.set(cells, { scale, image: imageOf(cells, scale) });
    this.context.clearRect(...box);
    this.context.drawImage(this.images.get(cells)?.image as OffscreenCanvas, ...box);
  }

  private gridLines({ viewport, theme }: Scene, cells: Cells): void {
    const { rows, columns } = cells.window;
    const [left, top, width, height] = boxOf(viewport, cells, 0, 0, rows, columns);
    this.context.fillStyle = theme.background;
    if (viewport.x.scale >= 12 && cells.window.columnStep === 1) {
      for (let at = 1; at < columns; at++)
        this.context.fillRect(Math.round(left + (at * width) / columns), top, 1, height);
    }
    if (viewport.y.scale >= 12 && cells.window.rowStep === 1) {
      for (let at = 1; at < rows; at++) this.context.fillRect(left, Math.round(top + (at * height) / rows), width, 1);
    }
  }

  private marks({ viewport, theme }: Scene, cells: Cells): void {
    const { rows, columns, rowStep, columnStep } = cells.window;
    for (const style of MARK_STYLES.filter(({ bit }) => cells.allMarks & bit)) {
      // Tiny cells share one mark for each group.
      const group = (pixels: number) => (style.isEnlarged && pixels < 5 ? Math.ceil(MARK_PIXELS / pixels) : 1);
      const [down, across] = [group(viewport.y.scale * rowStep), group(viewport.x.scale * columnStep)];
      const groups = new Set<number>();
      cells.marks.forEach((marks, cell) => {
        if (!(marks & style.bit)) return;
        const [row, column] = [Math.floor(cell / columns), cell % columns];
        groups.add(groupStart(row, down, rows) * columns + groupStart(column, across, columns));
      });
      const boxes = [...groups].map((at) => {
        const [row, column] = [Math.floor(at / columns), at % columns];
        const height = row + 2 * down > rows ? rows - row : down;
        return boxOf(viewport, cells, row, column, height, column + 2 * across > columns ? columns - column : across);
      });
      style.draw(this.context, boxes, theme);
    }
  }

  private numbers({ viewport: { x, y }, scale, theme }: Scene, cells: Cells): void {
    const room = Math.floor((x.scale - 8) / CHARACTER);
    if (!cells.text || y.scale < 13 || room < 1) return;
    const texts = cells.text.map((text, cell) =>
      (cells.marks[cell] ?? 0) & Mark.undefined ? "" : shorten(text, room),
    );
    // Showing only the short ones would look as if the others had no value.
    if (texts.includes(undefined)) return;
    this.context.textAlign = "right";
    texts.forEach((text, cell) => {
      const { row, column } = cells.origin(cell);
      const right = x.toPixel(column + 1) - 6;
      // A number that the edge cuts would read as another.
      if (!text || right > x.extent || right - CHARACTER * text.length < 0) return;
      const isInactive = (cells.marks[cell] ?? 0) & Mark.inactive;
      const uncoloured = isInactive ? theme.muted : theme.foreground;
      this.context.fillStyle = hasColour(cells, cell) ? scale.textColour(cells.values[cell] ?? 0) : uncoloured;
      this.context.fillText(text, right, y.toPixel(row + 0.5) + 1);
    });
  }

  private selection({ viewport: { x, y }, selected, theme }: Scene): void {
    if (!selected) return;
    const [width, height] = [Math.max(x.scale, MARK_PIXELS) + 3, Math.max(y.scale, MARK_PIXELS) + 3];
    const box: Box = [
      x.toPixel(selected.column + 0.5) - width / 2,
      y.toPixel(selected.row + 0.5) - height / 2,
      width,
      height,
    ];
    this.context.lineWidth = 3;
    this.context.strokeStyle = theme.foreground;
    this.context.strokeRect(...box);
  }

  private axes({ layout, viewport: { x, y }, theme }: Scene): void {
    const { context } = this;
    context.fillStyle = context.strokeStyle = theme.muted;
    context.textAlign = "center";
    const labelWidth = CHARACTER * layout.columnLabel(layout.columns - 1).length;
    for (const [column, pixel] of ticks(x, labelWidth + 14)) {
      context.fillRect(Math.floor(pixel), -4, 1, 4);
      if (pixel + labelWidth / 2 <= x.pixels + 8) context.fillText(layout.columnLabel(column), pixel, -11);
    }
    context.textAlign = "right";
    for (const [row, pixel] of ticks(y, 18)) {
      context.fillRect(-4, Math.floor(pixel), 4, 1);
      context.fillText(layout.rowLabel(row), -7, pixel + 1);
    }
    context.globalAlpha = 0.5;
    context.strokeRect(-0.5, -0.5, Math.round(x.extent) + 1, Math.round(y.extent) + 1);
    context.globalAlpha = 1;
  }
}

/** Ticks fall on powers of two, as tile and vector boundaries do. */
function* ticks(axis: Axis, spacing: number): Generator<[element: number, pixel: number]> {
  const step = 2 ** Math.ceil(Math.log2(Math.max(1, (axis.scale < 4 ? 1.8 * spacing : spacing) / axis.scale)));
  for (let element = Math.floor(axis.start / step) * step; element < axis.count; element += step) {
    const pixel = axis.toPixel(element + 0.5);
    if (pixel > axis.pixels) return;
    if (pixel >= 0) yield [element, pixel];
  }
}

/** A last group that is too short joins the one before it, which is drawn up to the edge. */
function groupStart(at: number, size: number, count: number): number {
  return size * Math.min(Math.floor(at / size), Math.max(0, Math.floor(count / size) - 1));
}

function boxOf({ x, y }: Viewport, { window }: Cells, row: number, column: number, rows: number, columns: number): Box {
  const left = Math.round(x.toPixel(window.column + column * window.columnStep));
  const top = Math.round(y.toPixel(window.row + row * window.rowStep));
  const right = Math.round(x.toPixel(window.column + (column + columns) * window.columnStep));
  const bottom = Math.round(y.toPixel(window.row + (row + rows) * window.rowStep));
  return [left, top, right - left, bottom - top];
}

function hasColour(cells: Cells, cell: number): boolean {
  return !Number.isNaN(cells.values[cell] ?? Number.NaN) && !((cells.marks[cell] ?? 0) & Mark.inactive);
}

/** One pixel for each cell. Cells with no value are transparent. */
function imageOf(cells: Cells, scale: ColourScale): OffscreenCanvas {
  const pixels = new ImageData(cells.window.columns, cells.window.rows);
  cells.values.forEach((value, cell) => {
    if (!hasColour(cells, cell)) return;
    pixels.data.set(scale.rgb(value), 4 * cell);
    pixels.data[4 * cell + 3] = 255;
  });
  const image = new OffscreenCanvas(pixels.width, pixels.height);
  image.getContext("2d")?.putImageData(pixels, 0, 0);
  return image;
}
