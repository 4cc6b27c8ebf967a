// Picking the instance that is shown, and comparing its IR with another's.

import * as vscode from "vscode";
import { plain } from "./convert";
import { isCompact } from "./preview";
import type { Instance, KernelInstances, KernelParams, Stage } from "./protocol";
import type { Server } from "./server";

const SCHEME = "vpto-diff";

export class Instances {
  private readonly snapshots = new Map<string, string>();
  private taken = 0;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.snapshots.get(uri.path) ?? "// Compare the instances again.\n",
      }),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.snapshots.delete(uri.path)),
    );
  }

  async pick(params: KernelParams, found: KernelInstances): Promise<void> {
    const items = found.instances.map((instance) => ({ ...item(instance), value: instance.value as object | null }));
    const reset = found.instances.some(({ pinned }) => pinned) ? [{ label: "Back to the default", value: null }] : [];
    const picked = await vscode.window.showQuickPick([...items, ...reset], {
      title: `Instance of ${found.kernel.name}`,
    });
    if (picked) await this.server.request("vpto/pinInstance", { ...params, instance: picked.value });
  }

  async compare(params: KernelParams, found: KernelInstances, stage: Stage): Promise<void> {
    const shown = found.instances.find((instance) => instance.shown);
    const others = found.instances.filter((instance) => instance !== shown).map(item);
    if (!shown || others.length === 0) {
      return void vscode.window.showInformationMessage("This kernel has only one instance.");
    }
    const other =
      others.length === 1 ? others[0] : await vscode.window.showQuickPick(others, { title: "Compare with" });
    if (!other) return;
    const sides = await Promise.all([shown, other.instance].map((instance) => this.snapshot(params, stage, instance)));
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${shown.label} ↔ ${other.instance.label}`);
  }

  private async snapshot(params: KernelParams, stage: Stage, instance: Instance): Promise<vscode.Uri> {
    const ir = await this.server.request("vpto/ir", {
      ...params,
      stage,
      instance: instance.value,
      compact: isCompact(),
    });
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${++this.taken}/IR.vpto` });
    this.snapshots.set(uri.path, ir && !ir.stale ? ir.text : "// This instance has errors, and so no IR.\n");
    return uri;
  }
}

function item(instance: Instance): vscode.QuickPickItem & { instance: Instance } {
  const description = instance.pinned ? "pinned" : instance.shown ? "shown" : "";
  return { label: plain(instance.label), description, instance };
}
