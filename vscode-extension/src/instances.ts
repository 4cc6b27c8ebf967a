// Picking the instance that is shown, and comparing its IR with another's.

import * as vscode from "vscode";
import { plain } from "./convert";
import { notify } from "./messages";
import { isCompact, noIr } from "./preview";
import type { Instance, KernelInstances, KernelParams, Stage } from "./protocol";
import type { Server } from "./server";

const SCHEME = "vpto-diff";

export class Instances implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    context.subscriptions.push(
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      server.onDidSettle(() => this.refresh()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.refresh()),
    );
  }

  async pick(params: KernelParams, found: KernelInstances): Promise<void> {
    const items = found.instances.map((instance) => ({ ...item(instance), value: instance.value as object | null }));
    const unpin = { label: "Unpin", description: "back to the default instance", value: null };
    const choices = found.instances.some(({ picked }) => picked) ? [unpin, ...items] : items;
    const picked = await vscode.window.showQuickPick(choices, { title: `Instance of ${found.kernel.name}` });
    if (picked) await this.server.request("vpto/pinInstance", { ...params, instance: picked.value });
  }

  async compare(params: KernelParams, found: KernelInstances, stage: Stage): Promise<void> {
    const shown = found.instances.find((instance) => instance.shown);
    const others = found.instances.filter((instance) => instance !== shown).map(item);
    if (!shown || others.length === 0) {
      return notify("info", {
        message: "Add a `# vpto: instance` comment to compare with. This kernel has only one instance.",
      });
    }
    const other =
      others.length === 1 ? others[0] : await vscode.window.showQuickPick(others, { title: "Compare with" });
    if (!other) return;
    const sides = [shown, other.instance].map(({ value }) =>
      vscode.Uri.from({
        scheme: SCHEME,
        path: "/IR.vpto",
        query: JSON.stringify({ ...params, stage, instance: value }),
      }),
    );
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${shown.label} ↔ ${other.instance.label}`);
  }

  /** A side's URI holds its request, which is sent again after each change. */
  async provideTextDocumentContent({ query }: vscode.Uri): Promise<string> {
    const ir = await this.server.request("vpto/ir", { ...JSON.parse(query), compact: isCompact() });
    if (ir && !ir.stale) return ir.text;
    return noIr(ir?.problem ?? this.server.problem ?? "No open file has this instance of the kernel any longer.");
  }

  private refresh(): void {
    for (const { document } of vscode.window.visibleTextEditors) {
      if (document.uri.scheme === SCHEME) this.changed.fire(document.uri);
    }
  }
}

function item(instance: Instance): vscode.QuickPickItem & { instance: Instance } {
  const { picked, pinned, shown } = instance;
  const description = picked ? "pinned" : pinned ? "pinned by a comment" : shown ? "shown" : "";
  return { label: plain(instance.label), description, instance };
}
