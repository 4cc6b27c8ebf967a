// The kernel that the user is working on: the one under the cursor in the last Python editor used.

import * as vscode from "vscode";
import type { KernelParams } from "./protocol";

export class Cursor {
  private readonly moved = new vscode.EventEmitter<void>();
  readonly onDidMove = this.moved.event;
  private latest: KernelParams | undefined;

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.moved,
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.follow(textEditor)),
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
