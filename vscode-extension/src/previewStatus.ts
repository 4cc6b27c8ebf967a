// The preview's actions and its "out of date" mark. They are in the status bar and on its tab, which do not scroll.

import * as vscode from "vscode";
import { plain } from "./convert";
import type { CommandName, IrResult } from "./protocol";

const MAX_LENGTH = 32;
const ITEMS = ["Problem", "Stage", "Instance", "Compare", "Memory"] as const;

type Content = { text: string; tooltip: string; command?: CommandName };

export class PreviewStatus implements vscode.FileDecorationProvider {
  private readonly tabChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChangeFileDecorations = this.tabChanged.event;
  private readonly dimmed = vscode.window.createTextEditorDecorationType({ opacity: "0.45" });
  private readonly items = ITEMS.map((name, index) => {
    // A narrow window drops the leftmost items of the right side, so the actions are next to the server's item.
    const side = name === "Problem" ? vscode.StatusBarAlignment.Left : vscode.StatusBarAlignment.Right;
    const item = vscode.window.createStatusBarItem(`vpto.preview${name}`, side, ITEMS.length - index);
    item.name = `VPTO Preview: ${name}`;
    if (name === "Problem") item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    return { name, item };
  });
  private ir: IrResult | undefined;
  private problem: string | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly uri: vscode.Uri,
  ) {
    context.subscriptions.push(
      this.tabChanged,
      this.dimmed,
      ...this.items.map(({ item }) => item),
      vscode.window.registerFileDecorationProvider(this),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === uri.scheme && this.draw()),
    );
  }

  /** `problem` is why `ir` does not describe the current text. */
  update(ir: IrResult | undefined, problem: string | undefined): void {
    const before = this.staleReason;
    this.ir = ir;
    this.problem = problem;
    if (this.staleReason !== before) this.tabChanged.fire(this.uri);
    this.draw();
  }

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    if (uri.scheme !== this.uri.scheme || !this.staleReason) return undefined;
    const colour = new vscode.ThemeColor("list.warningForeground");
    return new vscode.FileDecoration("!", `Out of date: ${this.staleReason}`, colour);
  }

  /** With no IR at all, the preview's text is the reason. */
  private get staleReason(): string | undefined {
    return this.ir?.text ? this.problem : undefined;
  }

  private draw(): void {
    const editors = vscode.window.visibleTextEditors.filter(({ document }) => document.uri.scheme === this.uri.scheme);
    for (const editor of editors) {
      editor.setDecorations(
        this.dimmed,
        this.staleReason ? [new vscode.Range(0, 0, editor.document.lineCount, 0)] : [],
      );
    }
    const contents = editors.length > 0 && this.ir ? contentsOf(this.ir, this.staleReason) : {};
    for (const { name, item } of this.items) {
      const content = contents[name];
      if (content) Object.assign(item, content, { accessibilityInformation: { label: content.tooltip } }).show();
      else item.hide();
    }
  }
}

function contentsOf(ir: IrResult, staleReason: string | undefined): Partial<Record<(typeof ITEMS)[number], Content>> {
  const { kernel, stage, instance } = ir;
  return {
    Problem: staleReason
      ? { text: `$(warning) IR out of date: ${shorten(staleReason)}`, tooltip: staleReason }
      : undefined,
    Stage: {
      text: `$(layers) ${stage}`,
      tooltip: `Show the ${stage === "authoring" ? "lowered" : "authoring"} IR of ${kernel.name}`,
      command: "vpto.switchStage",
    },
    Instance: !instance.shown
      ? undefined
      : {
          text: `$(${instance.pinned ? "pinned" : "list-selection"}) ${shorten(instance.label)}`,
          tooltip: `Pick an instance of ${kernel.name}. Shown: ${instance.label}`,
          command: "vpto.pickInstance",
        },
    Compare: { text: "$(diff)", tooltip: "Compare with another instance", command: "vpto.diffInstances" },
    Memory: { text: "$(graph)", tooltip: "Show the memory map", command: "vpto.showMemoryMap" },
  };
}

function shorten(text: string): string {
  return plain(text.length <= MAX_LENGTH ? text : `${text.slice(0, MAX_LENGTH - 1)}…`);
}
