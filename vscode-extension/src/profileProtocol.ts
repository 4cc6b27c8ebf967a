// The profiler's extensions of LSP, as docs/protocol.md describes them.

import type { KernelParams } from "./protocol";

export const PROFILE = "vpto.server.profile";

export interface SourceLine {
  uri: string;
  line: number;
  text: string;
}

export interface ProfiledOp {
  name: string;
  /** The op's own line, and then the calls that it was inlined through. */
  stack: SourceLine[];
}

export interface PipeUsage {
  core: string;
  pipe: string;
  busy: number;
  waiting: number;
  bytes: number;
  /** In the row of a core's overlap: how much of the work beside its busiest pipe is hidden, from 0 to 1. */
  hidden?: number;
}

export interface ProfileSummary {
  id: string;
  kernel: string;
  instance: string;
  inputs: string;
  cycles: number;
  bound: string;
  assumptions: string;
  notes: string[];
  blocks: number;
  ops: ProfiledOp[];
}

export interface ProfileResult {
  state: "passed" | "failed" | "refused" | "cancelled";
  message: string;
  profile?: ProfileSummary;
}

export interface TimelineEvent extends Interval {
  /** An index into `ops`, or -1. */
  op: number;
  waiting: boolean;
  critical: boolean;
  bytes?: number;
  flag?: string;
  cause?: { row: number; time: number; op: number };
}

/** For each pixel, the percentage of its cycles that were spent so, and the op that has most of them, or -1. */
export interface Occupancy {
  percent: number[];
  op: number[];
}

export type TimelineRow = PipeUsage &
  ({ events: TimelineEvent[] } | { pixels: { busy: Occupancy; waiting: Occupancy; critical: number[] } });

export interface Interval {
  start: number;
  end: number;
}

export interface TimelineRange extends Interval {
  width: number;
}

/** By default, all of the block in which the critical path ends. */
export interface TimelineQuery extends Partial<Interval> {
  width: number;
  block?: number;
}

export interface TimelineResult extends TimelineRange {
  stale: boolean;
  /** Where the kernel is now, to profile it again. */
  kernel: KernelParams | null;
  block: number;
  /** The cycles that the block's recorded events cover. */
  extent: Interval;
  /** Whether some of the run's events were not recorded. */
  cut: boolean;
  rows: TimelineRow[];
}
