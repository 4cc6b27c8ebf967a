// Where each row is, in pixels from the top of the chart.

import type { PipeUsage } from "../../profileProtocol";

/** Not a pipe: this row is busy while two or more of its core's pipes are. */
export const OVERLAP = "overlap";
export const RULER_HEIGHT = 24;
export const CRITICAL_HEIGHT = 3;
const HEADING_HEIGHT = 22;
const ROW_GAP = 12;

export interface Row extends PipeUsage {
  top: number;
  height: number;
}

export interface Layout {
  rows: Row[];
  headings: { core: string; top: number }[];
  height: number;
}

export function layOut(usage: PipeUsage[]): Layout {
  const hasHeadings = new Set(usage.map(({ core }) => core)).size > 1;
  const layout: Layout = { rows: [], headings: [], height: RULER_HEIGHT + ROW_GAP / 2 };
  for (const row of usage) {
    if (hasHeadings && row.core !== layout.headings.at(-1)?.core) {
      layout.headings.push({ core: row.core, top: layout.height });
      layout.height += HEADING_HEIGHT;
    }
    const height = row.pipe === OVERLAP ? 10 : hasHeadings ? 18 : 28;
    layout.rows.push({ ...row, top: layout.height, height });
    layout.height += height + ROW_GAP;
  }
  return layout;
}

export function rowAt({ rows }: Layout, y: number): number {
  return rows.findIndex(({ top, height }) => y >= top - ROW_GAP / 2 && y < top + height + ROW_GAP / 2);
}
