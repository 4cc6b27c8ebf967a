// The IR beside the source. It is one virtual document, which the editor updates with minimal edits.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import { plain } from "./convert";
import type { Cursor } from "./cursor";
import { LinkedLines } from "./linkedLines";
import type { IrResult, KernelParams, Stage } from "./protocol";
import type { Server } from "./server";

const URI = vscode.Uri.parse("vpto-ir:/IR.vpto");
const EMPTY = "// Put the cursor in a kernel to see its IR.\n";

export function isCompact(): boolean {
  return vscode.workspace.getConfiguration("vpto").get("preview.compact", true);
}

export class Preview implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider {
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.textChanged.event;
  private readonly headingChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.headingChanged.event;
  private readonly refresh = coalesced(() => this.update());
  private readonly links: LinkedLines;
  private shown: IrResult | undefined;
  /** The cursor's last position inside a kernel, and whether it has since moved outside every kernel. */
  private visited: KernelParams | undefined;
  private hasLeft = false;
  stage: Stage = "authoring";

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly cursor: Cursor,
  ) {
    this.links = new LinkedLines(context, URI);
    const refreshIfVisible = () => this.editor && this.refresh();
    context.subscriptions.push(
      this.textChanged,
      this.headingChanged,
      vscode.workspace.registerTextDocumentContentProvider(URI.scheme, this),
      vscode.languages.registerCodeLensProvider({ scheme: URI.scheme }, this),
      cursor.onDidMove(() => {
        this.hasLeft = false;
        return refreshIfVisible();
      }),
      server.onDidSettle(refreshIfVisible),
      vscode.window.onDidChangeVisibleTextEditors(refreshIfVisible),
      vscode.workspace.onDidChangeConfiguration(refreshIfVisible),
    );
  }

  private get editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(({ document }) => document.uri.scheme === URI.scheme);
  }

  async show(): Promise<void> {
    await this.refresh();
    const viewColumn = this.editor?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(URI, { viewColumn, preserveFocus: true, preview: false });
  }

  switchStage(): Promise<void> {
    this.stage = this.stage === "authoring" ? "lowered" : "authoring";
    return this.show();
  }

  /** Returns `params`, or the kernel that is still shown if the cursor is between kernels. */
  kernelOr(params: KernelParams): KernelParams {
    return this.editor && this.hasLeft && this.visited ? this.visited : params;
  }

  provideTextDocumentContent(): string {
    return this.shown?.text || EMPTY;
  }

  provideCodeLenses(): vscode.CodeLens[] {
    const top = new vscode.Range(0, 0, 0, 0);
    return heading(this.shown).map((command) => new vscode.CodeLens(top, command));
  }

  private async update(): Promise<void> {
    const params = this.cursor.params;
    const irAt = (at: KernelParams | undefined) =>
      at && this.server.request("vpto/ir", { ...at, stage: this.stage, compact: isCompact() });
    const atCursor = await irAt(params);
    // Between kernels, keep showing the last one.
    if (atCursor) this.visited = params;
    this.hasLeft = !atCursor;
    const result = atCursor ?? (await irAt(this.visited));
    if (!result) return this.links.update(undefined);
    const before = this.shown;
    this.shown = result;
    if (result.text !== before?.text) this.textChanged.fire(URI);
    if (JSON.stringify(heading(result)) !== JSON.stringify(heading(before))) this.headingChanged.fire();
    this.links.update(result);
  }
}

function heading(ir: IrResult | undefined): vscode.Command[] {
  if (!ir) return [];
  const other = ir.stage === "authoring" ? "lowered" : "authoring";
  return [
    ...(ir.stale ? [{ title: "$(warning) Out of date", tooltip: ir.problem ?? "", command: "" }] : []),
    { title: `Stage: ${ir.stage}`, tooltip: `Show the ${other} IR`, command: "vpto.switchStage" },
    { title: "Compare", tooltip: "Compare with another instance", command: "vpto.diffInstances" },
    { title: "Memory", tooltip: "Show the memory map", command: "vpto.showMemoryMap" },
    {
      title: plain(`Instance: ${ir.instance.label}`),
      tooltip: "Pick an instance",
      command: "vpto.pickInstance",
    },
  ];
}
