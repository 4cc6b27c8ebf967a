// The IR beside the source. It is one virtual document, which the editor updates with minimal edits.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import type { CurrentKernel, Found } from "./currentKernel";
import { LinkedLines } from "./linkedLines";
import { PreviewStatus } from "./previewStatus";
import type { IrResult, Stage } from "./protocol";
import type { Server } from "./server";

const URI = vscode.Uri.parse("vpto-ir:/IR.vpto");
const NO_KERNEL = "Put the cursor in a kernel to see its IR.";

export function isCompact(): boolean {
  return vscode.workspace.getConfiguration("vpto").get("preview.compact", true);
}

/** The text of an IR document that has only the reason why there is no IR. */
export function noIr(problem: string): string {
  return `${`There is no IR:\n${problem}`.replace(/^/gm, "// ")}\n`;
}

export class Preview implements vscode.TextDocumentContentProvider {
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.textChanged.event;
  private readonly refresh = coalesced(() => this.update());
  private readonly links: LinkedLines;
  private readonly status: PreviewStatus;
  private shown: Found<IrResult> | undefined;
  private text = "";
  stage: Stage = "authoring";

  constructor(
    context: vscode.ExtensionContext,
    server: Server,
    private readonly current: CurrentKernel,
  ) {
    this.links = new LinkedLines(context, server, URI);
    this.status = new PreviewStatus(context, URI);
    current.views.push(this);
    const refreshIfVisible = () => this.isVisible && this.refresh();
    context.subscriptions.push(
      this.textChanged,
      vscode.workspace.registerTextDocumentContentProvider(URI.scheme, this),
      current.onDidChange(refreshIfVisible),
      vscode.window.onDidChangeVisibleTextEditors(refreshIfVisible),
      vscode.workspace.onDidChangeConfiguration(refreshIfVisible),
    );
  }

  get isVisible(): boolean {
    return this.editor !== undefined;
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

  provideTextDocumentContent(): string {
    return this.text;
  }

  private async update(): Promise<void> {
    const found = await this.current.ir({ stage: this.stage, compact: isCompact() });
    this.shown = found ?? this.shown;
    const problem = found ? (found.result.problem ?? undefined) : this.current.problem;
    const text = this.shown?.result.text || (problem ? noIr(problem) : `// ${NO_KERNEL}\n`);
    if (text !== this.text) {
      this.text = text;
      this.textChanged.fire(URI);
    }
    this.status.update(this.shown?.result, problem);
    this.links.update({ text, ir: this.shown?.result.text ? this.shown : undefined, map: found?.result.map ?? [] });
  }
}
