// Notifications, and what their buttons do. A message starts with the remedy.

import * as vscode from "vscode";
import type { MessageAction } from "./protocol";

/** The debug adapter's errors link to this command. */
export const RUN_ACTION = "vpto.runAction";

export const SHOW_LOG: MessageAction = { title: "Show Log", kind: "showLog" };
export const RESTART: MessageAction = { title: "Start Server", kind: "command", command: "vpto.restart" };
export const SHOW_PROBLEMS: MessageAction = {
  title: "Show Problems",
  kind: "command",
  command: "workbench.actions.view.problems",
};

export interface Notice {
  message: string;
  actions?: MessageAction[];
}

export class NoticeError extends Error implements Notice {
  constructor(
    message: string,
    readonly actions: MessageAction[],
  ) {
    super(message);
  }
}

const SHOW = {
  error: vscode.window.showErrorMessage,
  warning: vscode.window.showWarningMessage,
  info: vscode.window.showInformationMessage,
};

export function notify(severity: keyof typeof SHOW, { message, actions = [] }: Notice): void {
  // A message may quote source code, and the editor would make a link of `x[0](...)`.
  const text = message.replaceAll("](", "]\u200b(");
  void SHOW[severity](text, ...actions).then((action) => action && runAction(action));
}

export function runAction(action: MessageAction): Thenable<unknown> {
  switch (action.kind) {
    case "openSetting":
      return openSetting(action.setting);
    case "showLine": {
      const selection = new vscode.Range(action.line, 0, action.line, 0);
      return vscode.window.showTextDocument(vscode.Uri.parse(action.uri), { selection });
    }
    case "showLog":
      return vscode.commands.executeCommand("vpto.showLog");
    case "saveAll":
      return vscode.workspace.saveAll();
    case "command":
      return vscode.commands.executeCommand(action.command, ...(action.arguments ?? []));
  }
}

/** Opens the page whose value is in effect. In a remote window, the User page hides a machine's settings. */
function openSetting(name: string): Thenable<unknown> {
  const { contributes } = vscode.extensions.getExtension("vpto-lsp.vpto-lsp")?.packageJSON ?? {};
  // `name` may also be a section of settings.
  const settings = Object.entries<{ scope?: string }>(contributes.configuration.properties);
  const scope = settings.find(([key]) => key.startsWith(name))?.[1].scope ?? "window";
  const isOverridden = vscode.workspace.getConfiguration().inspect(name)?.workspaceValue !== undefined;
  const isRemote = vscode.env.remoteName !== undefined && scope.startsWith("machine");
  const page =
    isOverridden && scope !== "machine" ? "openWorkspaceSettings" : isRemote ? "openRemoteSettings" : "openSettings";
  return vscode.commands.executeCommand(`workbench.action.${page}`, { query: name });
}
