// The colour bar with the array's range, and the key to its marks.

import type { ArrayResult } from "../../protocol";
import { element } from "../lib/dom";
import { Mark } from "./cells";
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

export function legend(array: ArrayResult, scene: Scene): HTMLElement[] {
  const counts: Record<number, number> = { [Mark.mismatch]: array.mismatches, [Mark.undefined]: array.undefined };
  const present = scene.layers.reduce((all, { marks }) => marks.reduce((seen, each) => seen | each, all), 0);
  const keys = MARK_STYLES.filter(({ bit }) => present & bit || counts[bit]).map(({ bit, label, draw }) => {
    const swatch = element("canvas", "swatch");
    swatch.width = swatch.height = SWATCH;
    draw(swatch.getContext("2d") as CanvasRenderingContext2D, [[0, 0, SWATCH, SWATCH]], scene.theme);
    const count = counts[bit];
    const plural = bit === Mark.mismatch && count !== 1 ? "es" : "";
    return element("span", "key", swatch, count ? `${count.toLocaleString("en")} ${label}${plural}` : label);
  });
  const window = scene.layers.at(-1)?.window;
  const notes = [
    array.compared && array.mismatches === 0 && "No mismatches",
    scene.layers.at(-1)?.isAveraged && `Each cell is the mean of ${window?.rowStep} × ${window?.columnStep}`,
  ];
  return [
    ...(array.min !== null && array.max !== null ? [colourBar(array.min, array.max, scene)] : []),
    ...keys.reverse(),
    ...notes.flatMap((note) => (note ? [element("span", "muted", note)] : [])),
  ];
}
