// Turns a row's events, or its occupancy per pixel, into the rectangles that are drawn and pointed at.

import type { Interval, Occupancy, TimelineEvent, TimelineRange, TimelineRow } from "../../profileProtocol";

export interface Bar extends Interval {
  op: number;
  waiting: boolean;
  /** Fractions of the row's height, from its bottom. An aggregated bar is as tall as its occupancy. */
  bottom: number;
  top: number;
  /** Absent if the bar is aggregated. */
  event?: TimelineEvent;
}

export interface RowBars {
  bars: Bar[];
  critical: (Interval & { share: number })[];
}

export function barsOf(row: TimelineRow, range: TimelineRange): RowBars {
  if ("events" in row) {
    const bars = row.events.map((event) => ({ ...event, bottom: 0, top: 1, event }));
    // The path joins a wait only at the set that ends it.
    const critical = row.events
      .filter((event) => event.critical)
      .map(({ start, end, cause }) => ({ start: Math.max(start, cause?.time ?? start), end, share: 1 }));
    return { bars, critical };
  }
  const pixel = (index: number): Interval => {
    const step = (range.end - range.start) / range.width;
    return { start: range.start + index * step, end: range.start + (index + 1) * step };
  };
  const layer = ({ percent, op }: Occupancy, waiting: boolean): Bar[] =>
    merged(
      percent.map((share, index) => {
        const bottom = waiting ? (row.pixels.busy.percent[index] ?? 0) / 100 : 0;
        return { ...pixel(index), op: op[index] ?? -1, waiting, bottom, top: Math.min(bottom + share / 100, 1) };
      }),
      (a, b) => a.op === b.op && a.bottom === b.bottom && a.top === b.top,
    ).filter(({ bottom, top }) => top > bottom);
  const critical = row.pixels.critical.map((share, index) => ({ ...pixel(index), share: share / 100 }));
  return {
    bars: [...layer(row.pixels.waiting, true), ...layer(row.pixels.busy, false)],
    critical: merged(critical, (a, b) => a.share === b.share).filter(({ share }) => share > 0),
  };
}

/** Joins neighbouring pixels that look alike, so that a long op among many short ones has room for its label. */
function merged<Item extends Interval>(pixels: Item[], alike: (a: Item, b: Item) => boolean): Item[] {
  const runs: Item[] = [];
  for (const pixel of pixels) {
    const last = runs.at(-1);
    if (last && alike(last, pixel)) last.end = pixel.end;
    else runs.push(pixel);
  }
  return runs;
}

/** The bar at a cycle and a height, or else the nearest one within `reach` cycles, since a bar may be a hairline. */
export function barAt(bars: Bar[], cycle: number, height: number, reach: number): Bar | undefined {
  let best: Bar | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const bar of bars) {
    const across = Math.max(bar.start - cycle, cycle - bar.end, 0) / reach;
    const distance = across + Math.max(bar.bottom - height, height - bar.top, 0);
    if (across <= 1 && distance <= least) [best, least] = [bar, distance];
  }
  return best;
}
