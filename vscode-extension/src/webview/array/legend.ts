// The colour bar with the array's range, and the key to its marks.

import { element } from "../lib/dom";
import { Mark } from "./cells";
import type { HeatMap } from "./heatMap";
import { MARK_STYLES } from "./marks";
import type { Scene } from "./painter";

const SWATCH = 14;

export function formatNumber(value: number): string {
  return String(Number.isSafeInteger(value) ? value : Number(value.toPrecision(5)));
}

function colourBar(min: number, max: number, { scale }: Scene): HTMLElement {
  const bar = element("span", "bar");
  const stops = Array.from({ length: 33 }, (_, at) => `rgb(${scale.rgb(min + ((max - min) * at) / 32).join()})`);
  bar.style.background = `linear-gradient(to right, ${stops.join()})`;
  if (scale.isDiverging) {
    const zero = element("span", "zero", "0");
    zero.style.left = `${(100 * min) / (min - max)}%`;
    bar.append(zero);
  }
  return element("span", "key", formatNumber(min), bar, formatNumber(max));
}

export function legend(scene: HeatMap): HTMLElement[] {
  const { array } = scene;
  const counts: Record<number, number> = { [Mark.mismatch]: array.mismatches, [Mark.undefined]: array.undefined };
  const keys = MARK_STYLES.filter(({ bit }) => scene.seenMarks & bit || counts[bit]).map(({ bit, label, draw }) => {
    const swatch = element("canvas", "swatch");
    swatch.width = swatch.height = SWATCH;
    draw(swatch.getContext("2d") as CanvasRenderingContext2D, [[0, 0, SWATCH, SWATCH]], scene.theme);
    const count = counts[bit];
    const plural = bit === Mark.mismatch && count !== 1 ? "es" : "";
    return element("span", "key", swatch, count ? `${count.toLocaleString("en")} ${label}${plural}` : label);
  });
  return [
    ...(array.min !== null && array.max !== null ? [colourBar(array.min, array.max, scene)] : []),
    ...keys.reverse(),
    ...(array.compared && array.mismatches === 0 ? [element("span", "muted", "No mismatches")] : []),
  ];
}
