// What the array viewer needs from a stop of the debugger or from a run.

import type { ArrayResult, ArrayWindow, RunArray } from "./protocol";

/** The last write of an element or, through plain copies, the op that computed it. */
export interface Write {
  index: number[];
  throughCopies: boolean;
}

/** An array as it is now. */
export interface Snapshot {
  /** Changes whenever the elements may have. */
  version: string;
  /** Such as "at line 12". */
  origin: string;
  fetch(window?: ArrayWindow): Promise<ArrayResult>;
  goToWrite(write: Write): Promise<unknown>;
}

/** An entry of the picker. It names the same array at each stop or run. */
export interface ArrayEntry {
  id: string;
  label: string;
  /** Rejects with a message for the user while the array is not available. */
  open(): Promise<Snapshot>;
  /** Makes it available again. */
  rerun?: () => Promise<unknown>;
}

export interface ArrayGroup {
  label: string;
  arrays: ArrayEntry[];
}

/** What the user most likely came for is first: wrong outputs, then the other outputs. */
export function byInterest(arrays: RunArray[]): RunArray[] {
  const rank = ({ mismatches, output }: RunArray) => (mismatches > 0 ? 0 : output ? 1 : 2);
  return [...arrays].sort((a, b) => rank(a) - rank(b));
}

export function labelOf({ name, output, mismatches }: RunArray): string {
  if (mismatches > 0) return `${name} (${mismatches.toLocaleString("en")} wrong)`;
  return output ? `${name} (output)` : name;
}
