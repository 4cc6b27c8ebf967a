// How an array's indices map to the rows and columns on screen.

import type { ArrayResult } from "../../protocol";

export interface Point {
  row: number;
  column: number;
}

/** The most cells along each side of a window. */
export const MAX_CELLS = 512;

/** All leading axes are the rows. A short vector is wrapped instead, so that every lane's number fits on screen. */
export class Layout {
  readonly rows: number;
  readonly columns: number;
  readonly isWrapped: boolean;

  constructor(
    private readonly array: Pick<ArrayResult, "shape" | "rows" | "columns">,
    columnsThatFit: number,
  ) {
    const width = Math.min(16, Math.max(4, 2 ** Math.floor(Math.log2(columnsThatFit))));
    this.isWrapped = array.shape.length === 1 && array.columns > width && array.columns <= MAX_CELLS;
    this.rows = this.isWrapped ? Math.ceil(array.columns / width) : array.rows;
    this.columns = this.isWrapped ? width : array.columns;
  }

  contains({ row, column }: Point): boolean {
    const isInside = row >= 0 && column >= 0 && column < this.columns;
    return isInside && row * this.columns + column < this.array.rows * this.array.columns;
  }

  /** The element's row and column in the protocol. */
  unwrap(point: Point): Point {
    return this.isWrapped ? { row: 0, column: point.row * this.columns + point.column } : point;
  }

  wrap({ row, column }: Point): Point {
    return this.isWrapped ? { row: Math.floor(column / this.columns), column: column % this.columns } : { row, column };
  }

  indexAt(point: Point): number[] {
    let rest = point.row * this.columns + point.column;
    const index: number[] = [];
    for (const extent of [...this.array.shape].reverse()) {
      index.unshift(rest % extent);
      rest = Math.floor(rest / extent);
    }
    return index;
  }

  /** Reads an index such as "3, 17" or "y[-1, 0]". Undefined if it names no element. */
  parse(text: string): Point | undefined {
    const parts = text.replace(/^.*[[(]|[\])]\s*$/g, "").match(/[^\s,]+/g) ?? [];
    if (parts.length !== this.array.shape.length) return undefined;
    let flat = 0;
    for (const [axis, extent] of this.array.shape.entries()) {
      const at = Number(parts[axis]);
      if (!Number.isInteger(at) || at < -extent || at >= extent) return undefined;
      flat = flat * extent + (at < 0 ? at + extent : at);
    }
    return { row: Math.floor(flat / this.columns), column: flat % this.columns };
  }

  rowLabel(row: number): string {
    const index = this.indexAt({ row, column: 0 });
    return (this.isWrapped ? index : index.slice(0, -1)).join(",");
  }

  columnLabel(column: number): string {
    return this.isWrapped ? `+${column}` : String(column);
  }
}
