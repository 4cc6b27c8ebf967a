// The words of the page: its header, the rows' labels, the bars' labels and the tooltip.

import type { ProfileSummary, SourceLine, TimelineResult } from "../../profileProtocol";
import { element } from "../lib/dom";
import type { Bar } from "./bars";
import { OVERLAP, type Row } from "./layout";

const PIPE_ROLES: Record<string, string> = {
  S: "scalar",
  V: "vector",
  M: "matrix",
  MTE1: "L1 to L0",
  MTE2: "loads",
  MTE3: "stores",
  FIX: "from L0C",
};

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

function cycles(value: number): string {
  return `${count(value)} cycle${Math.round(value) === 1 ? "" : "s"}`;
}

function percent(share: number): string {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

function place({ uri, line }: SourceLine): string {
  return `${decodeURIComponent(uri.slice(uri.lastIndexOf("/") + 1))}:${line + 1}`;
}

export function header(profile: ProfileSummary): HTMLElement[] {
  const facts = [profile.instance, profile.inputs].filter(Boolean).join(" · ");
  return [
    element("h1", "", `${profile.kernel}: about ${cycles(profile.cycles)}`),
    element("p", "bound", profile.bound),
    ...[facts, ...profile.notes, profile.assumptions].map((text) => element("p", "muted", text)),
  ];
}

export function cutNotice({ rows, extent }: TimelineResult): string {
  const what = rows.length
    ? `These rows may end early, and their percentages are of the first ${cycles(extent.end - extent.start)}.`
    : "This block was not recorded.";
  return `Cut: the run has too many ops to record them all. ${what}`;
}

/** A sentence for each core that has two pipes to overlap. */
export function overlapSummary({ rows }: TimelineResult): HTMLElement[] {
  const isMixed = rows.some(({ core }) => core !== rows[0]?.core);
  return rows.flatMap(({ core, hidden }) => {
    if (hidden === undefined) return [];
    const units = rows.filter((row) => row.core === core && row.pipe !== OVERLAP && row.pipe !== "S");
    const busiest = units.reduce((a, b) => (b.busy > a.busy ? b : a));
    const where = isMixed ? ` on ${core}` : "";
    const text = hidden
      ? `Overlap hides ${percent(hidden)} of the work beside ${busiest.pipe}, the busiest pipe${where}.`
      : `No two pipes ever work at once${where}.`;
    return [element("p", "", text)];
  });
}

export function rowLabel(row: Row, duration: number): HTMLElement {
  const share = (value: number) => percent(value / Math.max(duration, 1));
  const isOverlap = row.pipe === OVERLAP;
  const name = isOverlap ? element("span", "", "Overlap") : element("b", "", row.pipe);
  const role = element("span", "muted role", PIPE_ROLES[row.pipe] ?? "");
  const label = element("div", "row-label", name, role, element("span", "share", share(row.busy)));
  label.title = isOverlap
    ? `Two or more pipes other than S work at once for ${cycles(row.busy)} (${share(row.busy)})`
    : [
        `Busy for ${cycles(row.busy)} (${share(row.busy)})`,
        `Waiting for ${cycles(row.waiting)} (${share(row.waiting)})`,
        ...(row.bytes ? [`Moves ${count(row.bytes)} bytes`] : []),
      ].join("\n");
  return label;
}

/** The labels that a bar could have, longest first. */
export function barLabel(profile: ProfileSummary, rows: Row[], bar: Bar): string[] {
  const op = profile.ops[bar.op];
  if (!op) return [];
  const line = (op.stack[0]?.line ?? -1) + 1;
  if (!bar.waiting) return line ? [`${op.name}, line ${line}`, op.name, `line ${line}`, `:${line}`] : [op.name];
  const source = bar.event?.cause && rows[bar.event.cause.row];
  return source ? [`waits for ${source.pipe}`, "waits"] : ["waits"];
}

export function tooltip(profile: ProfileSummary, rows: Row[], row: Row, bar: Bar): HTMLElement[] {
  const { event } = bar;
  const op = profile.ops[bar.op];
  const facts = event
    ? [`${bar.waiting ? "Waits" : "Takes"} ${cycles(bar.end - bar.start)}, from cycle ${count(bar.start)}`]
    : [
        `${bar.waiting ? "Waiting" : "Busy"} for ${percent(bar.top - bar.bottom)} of the time here. Zoom in for each op.`,
      ];
  if (event?.bytes) facts.push(`Moves ${count(event.bytes)} bytes`);
  if (event?.flag) facts.push(`For ${event.flag}`);
  const cause = event?.cause && { ...profile.ops[event.cause.op], row: rows[event.cause.row] };
  if (cause?.row && cause.stack?.length) {
    const core = cause.row.core === row.core ? "" : ` of ${cause.row.core}`;
    facts.push(`Ended by ${cause.name} on ${cause.row.pipe}${core}, at ${cause.stack.map(place).join(", called at ")}`);
  }
  if (event?.critical) facts.push(bar.waiting ? "Its end is on the critical path" : "On the critical path");
  const title = op ? `${event ? "" : "Mostly "}${op.name} on ${row.pipe}` : "Two or more pipes work at once";
  const stack = (op?.stack ?? []).map((line, depth) =>
    element(
      "div",
      "source",
      element("span", "muted", `${depth ? "called at " : ""}${place(line)} `),
      element("code", "", line.text),
    ),
  );
  const hint =
    stack.length > 1 ? [element("div", "muted", "Click for the line, Shift+click for the kernel's call")] : [];
  return [element("b", "", title), ...facts.map((fact) => element("div", "", fact)), ...stack, ...hint];
}
