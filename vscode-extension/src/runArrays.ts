// The arrays of each kernel's last run. The server holds their elements.

import * as vscode from "vscode";
import { type ArrayEntry, type ArrayGroup, byInterest, labelOf, type Snapshot } from "./arraySource";
import { byName } from "./currentKernel";
import type { Debugger } from "./debugger";
import { NoticeError } from "./messages";
import { type KernelInstances, type KernelParams, RUN, type RunArray, type RunResult } from "./protocol";
import type { Server } from "./server";

interface Run {
  serial: number;
  params: KernelParams;
  kernel: string;
  arrays: RunArray[];
}

function keyOf({ textDocument }: KernelParams, { kernel }: KernelInstances): string {
  // The editor and the server may escape one URI differently.
  return `${vscode.Uri.parse(textDocument.uri)} ${kernel.name}`;
}

export class RunArrays {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidRun = this.changed.event;
  private readonly runs = new Map<string, Run>();
  /** The kernel whose arrays the picker lists. */
  private current = "";
  private serial = 0;
  private recorded: Promise<void> = Promise.resolve();

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly debug: Debugger,
  ) {
    context.subscriptions.push(
      this.changed,
      server.onDidRun(({ params, result }) => {
        this.recorded = this.record(params, result);
      }),
    );
  }

  get group(): ArrayGroup | undefined {
    const run = this.runs.get(this.current);
    const arrays = byInterest(run?.arrays ?? []).map((array) => this.entry(this.current, array));
    return run && { label: `After the run of ${run.kernel}`, arrays };
  }

  /** Lists this kernel's arrays, after running it if its last run is out of date. False if it could not run. */
  async choose(params: KernelParams, found: KernelInstances): Promise<boolean> {
    const key = keyOf(params, found);
    const isCurrent = async () => {
      await this.recorded;
      const run = this.runs.get(key);
      const name = run?.arrays[0]?.name;
      if (name === undefined) return run !== undefined;
      return (await this.server.request("vpto/array", { ...params, name }))?.stale === false;
    };
    if (!(await isCurrent())) {
      await vscode.commands.executeCommand(RUN, params);
      if (!(await isCurrent())) return false;
    }
    this.current = key;
    return true;
  }

  private async record(params: KernelParams, { arrays }: RunResult): Promise<void> {
    const found = arrays && (await this.server.request("vpto/instances", params));
    if (!found) return;
    this.current = keyOf(params, found);
    const { kernel } = found;
    this.runs.set(this.current, { serial: ++this.serial, params: byName(params, kernel), kernel: kernel.name, arrays });
    this.changed.fire();
  }

  private entry(key: string, array: RunArray): ArrayEntry {
    const latest = () => this.runs.get(key) as Run;
    return {
      id: `run ${key} ${array.name}`,
      label: labelOf(array),
      open: () => this.open(latest(), array.name),
      rerun: async () => {
        await vscode.workspace.openTextDocument(vscode.Uri.parse(latest().params.textDocument.uri));
        return vscode.commands.executeCommand("vpto.run", latest().params);
      },
    };
  }

  private async open(run: Run, name: string): Promise<Snapshot> {
    const { params } = run;
    if (this.server.problem) throw new Error(this.server.problem);
    const runAgain = (cause: string) =>
      new NoticeError(`Run ${run.kernel} again. ${cause}`, [
        { title: "Run", kind: "command", command: "vpto.run", arguments: [params] },
      ]);
    const fetch: Snapshot["fetch"] = async (window) => {
      const array = await this.server.request("vpto/array", { ...params, name, window });
      if (!array) throw runAgain("The arrays of its last run are no longer available.");
      return array;
    };
    return {
      version: `run ${run.serial}`,
      origin: `after the run of ${run.kernel}`,
      fetch,
      goToWrite: async (write) => {
        // No event tells us that a data file has changed.
        if ((await fetch()).stale) throw runAgain("The kernel or its data has changed.");
        await this.debug.start(params, { stopAtWrite: { name, ...write } });
      },
    };
  }
}
