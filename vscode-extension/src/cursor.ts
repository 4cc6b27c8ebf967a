// The kernel that the author is working on: the one under the cursor in the last Python editor used.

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

  get place(): KernelParams | undefined {
    return this.latest;
  }

  /** For a lens, which names its kernel wherever the cursor is. */
  moveTo(place: KernelParams): void {
    this.latest = place;
    this.moved.fire();
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (editor?.document.languageId !== "python" || editor !== vscode.window.activeTextEditor) return;
    const { line, character } = editor.selection.active;
    this.moveTo({ textDocument: { uri: editor.document.uri.toString() }, position: { line, character } });
  }
}

/** Runs `work` now or, if it is running, once more afterwards. So typing never queues requests. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let again = false;
  const drain = async (): Promise<void> => {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = undefined;
    }
  };
  return () => {
    again = true;
    running ??= drain();
    return running;
  };
}
