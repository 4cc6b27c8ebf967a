// Highlights the IR lines that match the cursor in the source, and the reverse.

import * as vscode from "vscode";
import { isUriOf, toRange } from "./convert";
import type { IrResult } from "./protocol";

const BACKGROUND = new vscode.ThemeColor("vpto.linkedLineBackground");

export class LinkedLines {
  private readonly inIr = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: BACKGROUND,
    overviewRulerColor: BACKGROUND,
  });
  private readonly inSource = vscode.window.createTextEditorDecorationType({ backgroundColor: BACKGROUND });
  private map: IrResult["map"] = [];
  /** The other editor scrolls only when the user moves to another line, so that typing never scrolls it. */
  private revealed = "";

  constructor(
    context: vscode.ExtensionContext,
    private readonly irUri: vscode.Uri,
  ) {
    context.subscriptions.push(
      this.inIr,
      this.inSource,
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.isIr(textEditor.document) && this.draw()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.isIr(document) && this.draw()),
    );
  }

  update(ir: IrResult | undefined): void {
    this.map = ir?.map ?? [];
    this.draw();
  }

  private isIr(document: vscode.TextDocument): boolean {
    return document.uri.scheme === this.irUri.scheme;
  }

  private draw(): void {
    const { activeTextEditor: active, visibleTextEditors: editors } = vscode.window;
    const line = active?.selection.active.line;
    const fromIr = active !== undefined && this.isIr(active.document);
    const lit = this.map.filter((entry) =>
      fromIr ? entry.line === line : entry.range.start.line === line && isUriOf(entry.uri, active),
    );
    const isShown = editors.some(({ document }) => this.isIr(document));
    const cursor = `${active?.document.uri}:${line}`;
    for (const editor of editors) {
      const isIr = this.isIr(editor.document);
      const ranges = isIr
        ? lit.map((entry) => new vscode.Range(entry.line, 0, entry.line, 0))
        : lit.filter((entry) => isShown && fromIr && isUriOf(entry.uri, editor)).map((entry) => toRange(entry.range));
      editor.setDecorations(isIr ? this.inIr : this.inSource, ranges);
      // The last line is the op itself; constants that it needs are far above it.
      const last = ranges.at(-1);
      if (last && editor !== active && cursor !== this.revealed) editor.revealRange(last);
    }
    if (lit.length > 0) this.revealed = cursor;
  }
}
