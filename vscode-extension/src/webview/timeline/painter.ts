// Draws the ruler, the bars, the critical path and the arrows of waits on the canvas.

import type { Interval, ProfileSummary } from "../../profileProtocol";
import { themeColour } from "../lib/dom";
import type { Bar, RowBars } from "./bars";
import { CRITICAL_HEIGHT, type Layout, type Row, RULER_HEIGHT } from "./layout";
import { barLabel, count } from "./text";
import type { Viewport } from "./viewport";

const MIN_LABEL_WIDTH = 26;
/** Arrows on narrower waits would hide the chart. */
const MIN_ARROW_WAIT = 12;

export interface Scene {
  profile: ProfileSummary;
  layout: Layout;
  viewport: Viewport;
  rows: RowBars[];
  hovered: Bar | undefined;
}

/** The style sheet gives each pipe its colour. */
export function pipeColour(pipe: string): string {
  const style = getComputedStyle(document.body);
  return style.getPropertyValue(`--pipe-${pipe}`) || style.getPropertyValue("--pipe-other");
}

export function paint(canvas: HTMLCanvasElement, scene: Scene): void {
  canvas.width = Math.round(scene.viewport.width * devicePixelRatio);
  canvas.height = Math.round(scene.layout.height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (context) new Painter(context, scene).paint();
}

class Painter {
  private readonly foreground = themeColour("editor-foreground");
  private readonly background = themeColour("editor-background");
  private readonly muted = themeColour("descriptionForeground");
  private readonly hatching: CanvasPattern | string;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly scene: Scene,
  ) {
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
    this.hatching = context.createPattern(hatchTile(this.muted), "repeat") ?? this.muted;
  }

  paint(): void {
    this.ruler();
    const rows = this.scene.layout.rows.map((row, index) => ({
      row,
      bars: [],
      critical: [],
      ...this.scene.rows[index],
    }));
    for (const { row, bars, critical } of rows) {
      const colour = pipeColour(row.pipe);
      for (const bar of bars) this.bar(row, bar, colour);
      this.criticalPath(row, critical);
    }
    for (const { row, bars } of rows) for (const bar of bars) this.arrow(row, bar);
  }

  private fill(style: CanvasPattern | string, alpha: number, x: number, y: number, width: number, height: number) {
    this.context.fillStyle = style;
    this.context.globalAlpha = alpha;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  private text(text: string, colour: string, x: number, y: number): void {
    this.context.fillStyle = colour;
    this.context.fillText(text, x, y);
  }

  /** The visible part, in whole pixels and at least one wide. */
  private extent({ start, end }: Interval): [number, number] {
    const { viewport } = this.scene;
    const left = Math.round(Math.max(viewport.x(start), -2));
    return [left, Math.max(Math.round(Math.min(viewport.x(end), viewport.width + 2)) - left, 1)];
  }

  private ruler(): void {
    const { viewport, layout } = this.scene;
    const labelWidth = this.context.measureText(count(viewport.end)).width;
    for (const tick of viewport.ticks(labelWidth + 24)) {
      const x = Math.round(viewport.x(tick));
      this.fill(this.foreground, 0.12, x, 4, 1, layout.height);
      const fits = x + 4 + this.context.measureText(count(tick)).width <= viewport.width;
      if (fits) this.text(count(tick), this.muted, x + 4, RULER_HEIGHT / 2);
    }
    this.fill(this.foreground, 0.25, 0, RULER_HEIGHT - 1, viewport.width, 1);
  }

  private bar(row: Row, bar: Bar, colour: string): void {
    const [x, whole] = this.extent(bar);
    // A gap tells consecutive ops apart.
    const width = bar.event && whole > 3 ? whole - 1 : whole;
    const height = Math.max(row.height * (bar.top - bar.bottom), 1);
    const y = row.top + row.height * (1 - bar.bottom) - height;
    const isLit = bar.op >= 0 && bar.op === this.scene.hovered?.op;
    if (bar.waiting) {
      this.fill(this.muted, isLit ? 0.25 : 0.07, x, y, width, height);
      this.fill(this.hatching, 0.55, x, y, width, height);
    } else {
      this.fill(colour, 1, x, y, width, height);
      if (isLit) this.fill(this.foreground, 0.25, x, y, width, height);
    }
    if (bar === this.scene.hovered && bar.event) {
      this.context.strokeStyle = this.foreground;
      this.context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
    }
    if (width >= MIN_LABEL_WIDTH && height >= 14) this.label(bar, Math.max(x, 0), y + height / 2, width);
  }

  private label(bar: Bar, x: number, y: number, width: number): void {
    const measure = (text: string) => this.context.measureText(text).width;
    const text = barLabel(this.scene.profile, this.scene.layout.rows, bar).find((each) => measure(each) <= width - 8);
    if (!text) return;
    if (bar.waiting) this.fill(this.background, 0.9, x + 2, y - 7, measure(text) + 4, 14);
    this.text(text, bar.waiting ? this.muted : pipeColour("label"), x + 4, y + 0.5);
  }

  private criticalPath(row: Row, critical: RowBars["critical"]): void {
    const colour = themeColour("charts-red");
    for (const part of critical) {
      const [x, width] = this.extent(part);
      this.fill(colour, Math.max(part.share, 0.15), x, row.top + row.height + 1, width, CRITICAL_HEIGHT);
    }
  }

  /** From the op that ended a wait to the end of that wait. */
  private arrow(row: Row, bar: Bar): void {
    const { viewport, layout, hovered } = this.scene;
    const cause = bar.event?.cause;
    const source = cause && layout.rows[cause.row];
    if (!source || source === row || (this.extent(bar)[1] < MIN_ARROW_WAIT && bar !== hovered)) return;
    const direction = Math.sign(row.top - source.top);
    const from = [Math.round(viewport.x(cause.time)) - 0.5, source.top + source.height / 2] as const;
    const to = [Math.round(viewport.x(bar.end)) - 0.5, row.top + (direction > 0 ? 3 : row.height - 3)] as const;
    const { context } = this;
    context.save();
    context.strokeStyle = context.fillStyle = this.foreground;
    context.globalAlpha = bar === hovered ? 1 : hovered?.event?.cause ? 0.25 : 0.7;
    context.lineWidth = bar === hovered ? 2 : 1;
    context.beginPath();
    context.moveTo(...from);
    context.lineTo(...to);
    context.stroke();
    context.beginPath();
    context.arc(...from, 2.5, 0, 2 * Math.PI);
    context.fill();
    context.translate(...to);
    context.rotate(Math.atan2(to[1] - from[1], to[0] - from[0]));
    context.fill(new Path2D("M2 0 L-5 -3.5 L-5 3.5 Z"));
    context.restore();
  }
}

function hatchTile(colour: string): HTMLCanvasElement {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const context = tile.getContext("2d");
  if (context) {
    context.strokeStyle = colour;
    context.stroke(new Path2D("M-1 7 L7 -1 M-1 1 L1 -1 M5 7 L7 5"));
  }
  return tile;
}
