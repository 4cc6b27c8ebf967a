// The arrays of each kernel's last run. The server holds their elements.

import * as vscode from "vscode";
import { type ArrayEntry, type ArrayGroup, byInterest, labelOf, type Snapshot } from "./arraySource";
import type { Debugger } from "./debugger";
import { type KernelInstances, type KernelParams, RUN, type RunArray, type RunResult } from "./protocol";
import type { Server } from "./server";

interface Run {
  serial: number;
  params: KernelParams;
  found: KernelInstances;
  text: string | undefined;
  arrays: RunArray[];
}

function textOf({ textDocument }: KernelParams): string | undefined {
  return vscode.workspace.textDocuments.find(({ uri }) => uri.toString() === textDocument.uri)?.getText();
}

function keyOf(params: KernelParams, found: KernelInstances): string {
  return `${params.textDocument.uri} ${found.kernel.name}`;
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
    return run && { label: `After the run of ${run.found.kernel.name}`, arrays };
  }

  /** Lists this kernel's arrays, after running it if its last run is out of date. False if it could not run. */
  async choose(params: KernelParams, found: KernelInstances): Promise<boolean> {
    const key = keyOf(params, found);
    const isFresh = async () => {
      await this.recorded;
      const run = this.runs.get(key);
      if (!run || run.text !== textOf(params)) return false;
      const name = run.arrays[0]?.name;
      return name === undefined || (await this.server.request("vpto/array", { ...params, name })) !== null;
    };
    if (!(await isFresh())) {
      await vscode.commands.executeCommand(RUN, params);
      if (!(await isFresh())) return false;
    }
    this.current = key;
    return true;
  }

  private async record(given: KernelParams, { arrays }: RunResult): Promise<void> {
    // The server escapes URIs in its own way.
    const params = { ...given, textDocument: { uri: vscode.Uri.parse(given.textDocument.uri).toString() } };
    const text = textOf(params);
    const found = arrays && (await this.server.request("vpto/instances", params));
    if (!found) return;
    this.current = keyOf(params, found);
    this.runs.set(this.current, { serial: ++this.serial, params, found, text, arrays });
    this.changed.fire();
  }

  private entry(key: string, array: RunArray): ArrayEntry {
    const latest = () => this.runs.get(key) as Run;
    return {
      id: `run ${key} ${array.name}`,
      label: labelOf(array),
      open: async () => this.open(latest(), array.name),
      rerun: () => this.rerun(latest()),
    };
  }

  private open({ serial, params, found, text }: Run, name: string): Snapshot {
    const kernel = found.kernel.name;
    return {
      version: `run ${serial}`,
      origin: `after the run of ${kernel}`,
      fetch: async (window) => {
        // After an edit, the position may be in another kernel.
        if (text !== textOf(params)) throw new Error("The file has changed since the run.");
        const array = await this.server.request("vpto/array", { ...params, name, window });
        if (!array) throw new Error(`The last run of ${kernel} no longer applies.`);
        return array;
      },
      goToWrite: (write) => this.debug.start(params, found, { stopAtWrite: { name, ...write } }),
    };
  }

  private async rerun({ params: { textDocument }, found }: Run): Promise<unknown> {
    await vscode.workspace.openTextDocument(vscode.Uri.parse(textDocument.uri));
    const kernel = (await this.server.kernels(textDocument)).find(({ name }) => name === found.kernel.name);
    if (!kernel) throw new Error(`The file no longer has a kernel named ${found.kernel.name}.`);
    return vscode.commands.executeCommand(RUN, { textDocument, position: kernel.selectionRange.start });
  }
}
