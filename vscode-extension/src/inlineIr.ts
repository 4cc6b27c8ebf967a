// Shows the ops that each source line lowers to, at the end of the line.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import type { Server } from "./server";

const STATE_KEY = "inlineIr";

export class InlineIr {
  private readonly style = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 3em", fontStyle: "italic" },
  });
  private readonly refresh = coalesced(async () => {
    await Promise.all(vscode.window.visibleTextEditors.map((editor) => this.draw(editor)));
  });

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    const refreshIfOn = () => this.isOn && this.refresh();
    context.subscriptions.push(
      this.style,
      server.onDidChange(refreshIfOn),
      vscode.window.onDidChangeVisibleTextEditors(refreshIfOn),
    );
  }

  private get isOn(): boolean {
    return this.context.workspaceState.get(STATE_KEY, false);
  }

  async toggle(): Promise<void> {
    await this.context.workspaceState.update(STATE_KEY, !this.isOn);
    await this.refresh();
  }

  private async draw(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    if (document.languageId !== "python") return;
    const textDocument = { uri: document.uri.toString() };
    const result =
      this.isOn && !this.server.problem ? await this.server.request("vpto/inlineIr", { textDocument }) : null;
    // A response for older text would be drawn on the wrong lines, and a newer one will follow.
    if (result && result.version !== document.version) return;
    const decorations = (result?.lines ?? []).map(({ line, text }) => {
      const { end } = document.lineAt(line).range;
      return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: text } } };
    });
    editor.setDecorations(this.style, decorations);
  }
}
