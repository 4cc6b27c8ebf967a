// The panel that shows an array as a heat map. It holds no elements: the page asks for the window that is on screen.

import type * as vscode from "vscode";
import type { ArrayEntry, ArrayGroup, Snapshot, Write } from "./arraySource";
import { coalesced } from "./coalesced";
import { NoticeError, notify } from "./messages";
import { Panel } from "./panel";
import type { ArrayResult, ArrayWindow, KernelInstances, KernelParams } from "./protocol";
import type { RunArrays } from "./runArrays";
import type { Server } from "./server";
import type { StopArrays, Variable } from "./stopArrays";

export interface ViewerState {
  kind: "state";
  /** Changes with the array or its elements. */
  revision: number;
  groups: { label: string; arrays: { id: string; label: string }[] }[];
  selected: string | undefined;
  array: ArrayResult | undefined;
  origin: string;
  note: string;
  isStale: boolean;
  canRun: boolean;
}

export type ViewerMessage = ViewerState | { kind: "window"; id: number; window: ArrayResult["window"] };

export type ViewerEvent =
  | { kind: "ready" }
  | { kind: "run" }
  | { kind: "pick"; id: string }
  | { kind: "window"; id: number; revision: number; window: ArrayWindow }
  | { kind: "goToWrite"; write: Write };

const CHANGED = "The kernel or its data has changed since the run.";
const NOTHING = "There are no arrays here. Run a kernel, or stop in one.";

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export class ArrayViewer {
  private readonly panel: Panel<ViewerMessage, ViewerEvent>;
  private readonly refresh = coalesced(() => this.update());
  private groups: ArrayGroup[] = [];
  private selected: ArrayEntry | undefined;
  /** It stays on screen when it goes out of date, with the reason in `problem`. */
  private shown: { id: string; snapshot: Snapshot; array: ArrayResult } | undefined;
  private problem: string | undefined;
  /** Whether its elements can still be fetched. A run's can after an edit. */
  private isAvailable = false;
  private revision = 0;

  constructor(
    context: vscode.ExtensionContext,
    server: Server,
    private readonly runs: RunArrays,
    private readonly stops: StopArrays,
  ) {
    this.panel = new Panel(context, "arrayViewer", "Arrays", (event) =>
      this.handle(event).catch((error) => {
        notify("warning", error instanceof NoticeError ? error : { message: messageOf(error) });
        return this.refresh();
      }),
    );
    const refreshIfVisible = () => this.panel.isVisible && this.refresh();
    context.subscriptions.push(
      stops.onDidChange(refreshIfVisible),
      server.onDidSettle(refreshIfVisible),
      runs.onDidRun(() => {
        // A run replaces whatever is out of date, or came from another kernel's run.
        if (this.problem || this.selected?.rerun) this.selectAmong(runs.group);
        return refreshIfVisible();
      }),
    );
  }

  async showRun(params: KernelParams, found: KernelInstances): Promise<void> {
    if (!(await this.runs.choose(params, found))) return;
    this.selectAmong(this.runs.group);
    await this.show();
  }

  /** Shows a variable of the focused frame, or else the frame's first array. */
  async showStop(variable?: Variable): Promise<void> {
    if (variable) this.selected = await this.stops.entryFor(variable.evaluateName ?? variable.name);
    else this.selectAmong(...(await this.stops.groups()));
    await this.show();
  }

  private async show(): Promise<void> {
    this.panel.show();
    await this.refresh();
  }

  private selectAmong(...groups: (ArrayGroup | undefined)[]): void {
    const entries = groups.flatMap((group) => group?.arrays ?? []);
    this.selected = entries.find(({ id }) => id === this.selected?.id) ?? entries[0];
  }

  private async handle(event: ViewerEvent): Promise<unknown> {
    switch (event.kind) {
      case "ready":
        return this.refresh();
      case "run":
        return this.selected?.rerun?.();
      case "goToWrite":
        return this.shown?.snapshot.goToWrite(event.write);
      case "pick":
        this.selected = this.groups.flatMap(({ arrays }) => arrays).find(({ id }) => id === event.id) ?? this.selected;
        return this.refresh();
      case "window": {
        const snapshot = event.revision === this.revision && this.isAvailable ? this.shown?.snapshot : undefined;
        // This fails if the kernel has just resumed, and a refresh then follows.
        const array = await snapshot?.fetch(event.window).catch(() => undefined);
        return this.panel.post({ kind: "window", id: event.id, window: array?.window });
      }
    }
  }

  private async update(): Promise<void> {
    const groups = [...(await this.stops.groups()), this.runs.group ?? []].flat();
    if (!this.selected) this.selectAmong(...groups);
    const { selected } = this;
    // An expression, or an array that is out of scope, stays in the picker while it is selected.
    const isListed = groups.some(({ arrays }) => arrays.some(({ id }) => id === selected?.id));
    this.groups = selected && !isListed ? [{ label: "Shown", arrays: [selected] }, ...groups] : groups;
    await this.open(selected);

    const { shown, problem } = this;
    const isEmpty = shown !== undefined && shown.array.rows * shown.array.columns === 0;
    this.panel.setTitle(shown ? `Array ${shown.array.name}` : "Arrays");
    await this.panel.post({
      kind: "state",
      revision: this.revision,
      groups: this.groups.map(({ label, arrays }) => ({
        label,
        arrays: arrays.map(({ id, label }) => ({ id, label })),
      })),
      selected: selected?.id,
      array: shown?.array,
      origin: shown?.snapshot.origin ?? "",
      note: problem ? `${shown ? "Out of date. " : ""}${problem}` : isEmpty ? "This array has no elements." : "",
      isStale: shown !== undefined && problem !== undefined,
      canRun: problem !== undefined && selected?.rerun !== undefined,
    });
  }

  private async open(entry: ArrayEntry | undefined): Promise<void> {
    const before = this.shown;
    const wasAvailable = this.isAvailable;
    try {
      if (!entry) throw new Error(NOTHING);
      const snapshot = await entry.open();
      this.shown = { id: entry.id, snapshot, array: await snapshot.fetch() };
      this.isAvailable = true;
      this.problem = this.shown.array.stale ? CHANGED : undefined;
      if (!wasAvailable || before?.id !== entry.id || before.snapshot.version !== snapshot.version) this.revision++;
    } catch (error) {
      this.isAvailable = false;
      this.problem = messageOf(error);
      if (before && before.id !== entry?.id) {
        this.shown = undefined;
        this.revision++;
      }
    }
  }
}
