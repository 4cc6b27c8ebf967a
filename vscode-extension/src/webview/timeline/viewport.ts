// The range of cycles that is in view, and its mapping to pixels.

import type { Interval, TimelineRange } from "../../profileProtocol";

export const MIN_CYCLES = 8;

export class Viewport implements TimelineRange {
  start: number;
  end: number;
  width = 1;
  private readonly first: number;
  private readonly limit: number;

  constructor(extent: Interval) {
    this.first = this.start = extent.start;
    this.limit = Math.max(extent.end - extent.start, MIN_CYCLES);
    this.end = this.first + this.limit;
  }

  get span(): number {
    return this.end - this.start;
  }

  x(cycle: number): number {
    return ((cycle - this.start) * this.width) / this.span;
  }

  cycle(x: number): number {
    return this.start + (x * this.span) / this.width;
  }

  /** Shows as much of this range as the timeline has. */
  show(start: number, span: number): void {
    const clamped = Math.min(Math.max(span, MIN_CYCLES), this.limit);
    this.start = Math.min(Math.max(start, this.first), this.first + this.limit - clamped);
    this.end = this.start + clamped;
  }

  /** The cycle at `x` stays where it is. */
  zoom(factor: number, x = this.width / 2): void {
    const span = Math.max(this.span / factor, MIN_CYCLES);
    this.show(this.cycle(x) - (span * x) / this.width, span);
  }

  pan(pixels: number): void {
    this.show(this.cycle(pixels), this.span);
  }

  fit(): void {
    this.show(this.first, this.limit);
  }

  /** Round cycle numbers that are at least `spacing` pixels apart. */
  ticks(spacing: number): number[] {
    const least = Math.max((spacing * this.span) / this.width, 1);
    const magnitude = 10 ** Math.floor(Math.log10(least));
    const step = magnitude * ([1, 2, 5].find((each) => each * magnitude >= least) ?? 10);
    const first = Math.ceil(this.start / step);
    return Array.from({ length: Math.floor(this.end / step) - first + 1 }, (_, index) => (first + index) * step);
  }
}
