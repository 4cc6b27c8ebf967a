// The only code that loads while no kernel is open. The rest is a second bundle, which is loaded on demand.

import * as vscode from "vscode";
import { MENTIONS_DSL, usesDsl } from "./detection";
import { type CommandName, DEBUG_TYPE } from "./protocol";
import type { CommandArgument, Session } from "./session";

let session: Session | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const start = (): Session => {
    session ??= new (require("./session.js") as typeof import("./session")).Session(context);
    return session;
  };
  const notice = (document: vscode.TextDocument | undefined): void => {
    const isKernelFile = document !== undefined && usesDsl(document);
    if (isKernelFile) start();
    // The context outlasts a visit to a panel, so that F5 is ours as soon as the user is back in the file.
    if (session && document && document === vscode.window.activeTextEditor?.document) {
      void vscode.commands.executeCommand("setContext", "vpto.inKernelFile", isKernelFile);
    }
  };

  const commands: { command: CommandName }[] = context.extension.packageJSON.contributes.commands;
  context.subscriptions.push(
    ...commands.map(({ command }) =>
      vscode.commands.registerCommand(command, (argument: CommandArgument) => start().run(command, argument)),
    ),
    vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, {
      createDebugAdapterDescriptor: () => start().debug.adapter(),
    }),
    vscode.debug.registerDebugConfigurationProvider(DEBUG_TYPE, {
      // With no launch.json the configuration is empty, and the editor needs a type to go on.
      resolveDebugConfiguration: (_, given) => (given.type ? given : { ...given, type: DEBUG_TYPE, request: "launch" }),
      resolveDebugConfigurationWithSubstitutedVariables: (folder, given) => start().debug.resolve(folder, given),
    }),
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
