// The only code that loads while no kernel is open. The rest is a second bundle, which is loaded on demand.

import * as vscode from "vscode";
import type { CommandName, KernelParams } from "./protocol";
import type { Session } from "./session";

const MENTIONS_DSL = /\b(?:tilelang_dsl|ptodsl)\b|^\s*@\w+\.(?:vkernel|ckernel|mkernel|inline_proc)\b/m;

let session: Session | undefined;

function usesDsl(document: vscode.TextDocument): boolean {
  return document.languageId === "vpto" || (document.languageId === "python" && MENTIONS_DSL.test(document.getText()));
}

export function activate(context: vscode.ExtensionContext): void {
  const start = (): Session => {
    session ??= new (require("./session.js") as typeof import("./session")).Session(context);
    return session;
  };
  const notice = (document: vscode.TextDocument | undefined): void => {
    const isKernelFile = document !== undefined && usesDsl(document);
    if (isKernelFile) start();
    if (session && document === vscode.window.activeTextEditor?.document) {
      void vscode.commands.executeCommand("setContext", "vpto.inKernelFile", isKernelFile);
    }
  };

  const commands: { command: CommandName }[] = context.extension.packageJSON.contributes.commands;
  context.subscriptions.push(
    ...commands.map(({ command }) =>
      // A code lens passes its kernel. A title bar button passes only the file's URI, so the cursor decides.
      vscode.commands.registerCommand(command, (argument?: KernelParams | vscode.Uri) =>
        start().run(command, argument instanceof vscode.Uri ? undefined : argument),
      ),
    ),
    vscode.workspace.onDidOpenTextDocument(notice),
    vscode.window.onDidChangeActiveTextEditor((editor) => notice(editor?.document)),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const lines = contentChanges.map(({ range }) => document.lineAt(document.validatePosition(range.start)).text);
      const changed = [...lines, ...contentChanges.map(({ text }) => text)];
      if (changed.some((text) => MENTIONS_DSL.test(text))) notice(document);
    }),
  );
  vscode.workspace.textDocuments.forEach(notice);
}

export async function deactivate(): Promise<void> {
  await session?.stop();
}
