// The heat map's colours. Those of each theme are in arrayViewer.css.

import { themeColour } from "../lib/dom";

type Rgb = [number, number, number];

const LEVELS = 255;

export interface Theme {
  background: string;
  foreground: string;
  muted: string;
  focus: string;
  mismatch: string;
  font: string;
}

function pageColour(name: string): string {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

export function readTheme(): Theme {
  return {
    background: themeColour("editor-background"),
    foreground: themeColour("editor-foreground"),
    muted: themeColour("descriptionForeground"),
    focus: themeColour("focusBorder"),
    mismatch: pageColour("mismatch"),
    font: `11px ${themeColour("editor-font-family") || "monospace"}`,
  };
}

function toRgb(hex: string): Rgb {
  const value = Number.parseInt(hex.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/** Evenly spaced stops, interpolated into a table. */
function ramp(name: string): Rgb[] {
  const stops = pageColour(name).split(/\s+/).map(toRgb);
  return Array.from({ length: LEVELS }, (_, level) => {
    const at = (level / (LEVELS - 1)) * (stops.length - 1);
    const [from, to] = [stops[Math.floor(at)], stops[Math.ceil(at)]] as [Rgb, Rgb];
    return from.map((channel, each) => Math.round(channel + ((to[each] as number) - channel) * (at % 1))) as Rgb;
  });
}

/** Diverging, and symmetric about zero, if the data has both signs. Otherwise sequential. */
export class ColourScale {
  readonly isDiverging: boolean;
  private readonly low: number;
  private readonly high: number;
  private readonly table: Rgb[];

  constructor(min: number, max: number) {
    this.isDiverging = min < 0 && max > 0;
    const reach = Math.max(-min, max);
    [this.low, this.high] = this.isDiverging ? [-reach, reach] : [min, max];
    this.table = ramp(this.isDiverging ? "diverging" : "sequential");
  }

  rgb(value: number): Rgb {
    // A constant array has no range. Zeros get the faintest colour, so that an all-true mask differs from an empty one.
    const fraction = this.high > this.low ? (value - this.low) / (this.high - this.low) : value === 0 ? 0 : 1;
    return this.table[Math.round(Math.max(0, Math.min(fraction, 1)) * (LEVELS - 1))] as Rgb;
  }

  /** Black or white, whichever is more legible on a value's colour. */
  textColour(value: number): string {
    const [red, green, blue] = this.rgb(value);
    return 0.299 * red + 0.587 * green + 0.114 * blue > 135 ? "#000" : "#fff";
  }
}
