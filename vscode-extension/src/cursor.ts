// The cursor in the last Python editor used. It keeps its place in the text while another editor has the focus.

import * as vscode from "vscode";
import { isSameUri } from "./convert";
import type { KernelParams } from "./protocol";

/** Returns `params` after an edit. A bare position in text that was replaced is lost, but a kernel's name is not. */
export function afterEdit(
  params: KernelParams | undefined,
  { document, contentChanges }: vscode.TextDocumentChangeEvent,
): KernelParams | undefined {
  if (!params || !isSameUri(params.textDocument.uri, document.uri)) return params;
  let { line } = params.position;
  for (const { range, text } of contentChanges) {
    if (range.end.isBeforeOrEqual(new vscode.Position(line, params.position.character))) {
      line += text.split("\n").length - 1 - (range.end.line - range.start.line);
    } else if (range.start.line < line && params.kernel === undefined) return undefined;
  }
  return { ...params, position: { ...params.position, line } };
}

export class Cursor {
  private readonly moved = new vscode.EventEmitter<void>();
  readonly onDidMove = this.moved.event;
  private latest: KernelParams | undefined;

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.moved,
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.follow(textEditor)),
      vscode.workspace.onDidChangeTextDocument((edit) => {
        const shifted = afterEdit(this.latest, edit);
        // The active editor reports where its cursor went.
        this.latest = edit.document === vscode.window.activeTextEditor?.document ? (shifted ?? this.latest) : shifted;
      }),
    );
    this.follow(vscode.window.activeTextEditor);
  }

  get params(): KernelParams | undefined {
    return this.latest;
  }

  /** For a lens, which names its kernel wherever the cursor is. */
  moveTo(params: KernelParams): void {
    this.latest = params;
    this.moved.fire();
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (editor?.document.languageId !== "python" || editor !== vscode.window.activeTextEditor) return;
    const { line, character } = editor.selection.active;
    this.moveTo({ textDocument: { uri: editor.document.uri.toString() }, position: { line, character } });
  }
}
