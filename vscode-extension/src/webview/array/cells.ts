// A decoded window of an array.

import type { ArrayResult, ArrayWindow } from "../../protocol";
import type { Point } from "./layout";

export const Mark = { mismatch: 1, undefined: 2, nonFinite: 4, inactive: 8 } as const;

function decode(base64: string): Uint8Array {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export class Cells {
  readonly values: Float32Array;
  readonly marks: Uint8Array;
  /** The marks that any cell has. */
  readonly allMarks: number;
  readonly text: string[] | undefined;
  readonly expected: string[] | undefined;

  /** `window` is where the cells are drawn, which for a wrapped vector is not where they came from. */
  constructor(
    data: NonNullable<ArrayResult["window"]>,
    readonly window: ArrayWindow = data,
  ) {
    this.values = new Float32Array(decode(data.values).buffer);
    this.marks = decode(data.marks);
    this.allMarks = this.marks.reduce((all, marks) => all | marks, 0);
    this.text = data.text;
    this.expected = data.expected;
  }

  get isAveraged(): boolean {
    return this.window.rowStep * this.window.columnStep > 1;
  }

  /** The number of the cell that holds an element. */
  find(point: Point): number | undefined {
    const { window } = this;
    const row = Math.floor((point.row - window.row) / window.rowStep);
    const column = Math.floor((point.column - window.column) / window.columnStep);
    const cell = row * window.columns + column;
    return row >= 0 && column >= 0 && column < window.columns && cell < this.marks.length ? cell : undefined;
  }

  /** The first element of a cell. */
  origin(cell: number): Point {
    const { row, column, columns, rowStep, columnStep } = this.window;
    return { row: row + Math.floor(cell / columns) * rowStep, column: column + (cell % columns) * columnStep };
  }

  /** The origin of the nearest cell with one of `marks`, within `down` rows and `across` columns of `point`. */
  nearest(point: Point, marks: number, down: number, across: number, aspect: number): Point | undefined {
    const gap = (at: number, start: number, step: number) => Math.max(0, start - at, at - (start + step - 1));
    let [best, least] = [undefined as Point | undefined, Infinity];
    this.marks.forEach((each, cell) => {
      if (!(each & marks)) return;
      const origin = this.origin(cell);
      const rows = gap(point.row, origin.row, this.window.rowStep);
      const columns = gap(point.column, origin.column, this.window.columnStep);
      const distance = Math.hypot(rows * aspect, columns);
      if (rows <= down && columns <= across && distance < least) [best, least] = [origin, distance];
    });
    return best;
  }

  /** The bounds of the cells that have a defined element. */
  definedBounds(): [first: Point, end: Point] | undefined {
    const [first, end] = [
      { row: Infinity, column: Infinity },
      { row: 0, column: 0 },
    ];
    this.marks.forEach((marks, cell) => {
      if (Number.isNaN(this.values[cell]) && !(marks & Mark.nonFinite)) return;
      const { row, column } = this.origin(cell);
      first.row = Math.min(first.row, row);
      first.column = Math.min(first.column, column);
      end.row = Math.max(end.row, row + this.window.rowStep);
      end.column = Math.max(end.column, column + this.window.columnStep);
    });
    return end.row > 0 ? [first, end] : undefined;
  }

  /** Whether these cells hold all of `other`, at its resolution. */
  covers(other: ArrayWindow): boolean {
    const { row, column, rows, columns, rowStep, columnStep } = this.window;
    return (
      rowStep === other.rowStep &&
      columnStep === other.columnStep &&
      row <= other.row &&
      column <= other.column &&
      row + rows * rowStep >= other.row + other.rows * rowStep &&
      column + columns * columnStep >= other.column + other.columns * columnStep
    );
  }
}
