// Starts `vpto-lsp debug`, and completes a launch configuration from the kernel that the user is working on.

import { homedir } from "node:os";
import * as vscode from "vscode";
import { plain } from "./convert";
import type { Cursor } from "./cursor";
import { expressionAt } from "./expression";
import { DEBUG_TYPE, type KernelInstances, type KernelParams } from "./protocol";
import { NO_SERVER, type Server } from "./server";

const HOVER: vscode.EvaluatableExpressionProvider = {
  provideEvaluatableExpression(document, { line, character }) {
    const found = expressionAt(document.lineAt(line).text, character);
    return found && new vscode.EvaluatableExpression(new vscode.Range(line, found[0], line, found[1]));
  },
};

export class Debugger {
  private hover: vscode.Disposable | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly cursor: Cursor,
  ) {
    context.subscriptions.push(
      { dispose: () => this.hover?.dispose() },
      // A provider serves every debugger of its language, so ours is there only during our sessions.
      vscode.debug.onDidChangeActiveDebugSession((session) => {
        this.hover?.dispose();
        const isOurs = session?.type === DEBUG_TYPE;
        this.hover = isOurs ? vscode.languages.registerEvaluatableExpressionProvider("python", HOVER) : undefined;
      }),
    );
  }

  /** The server's own executable, so the same trust rules apply. */
  async adapter(): Promise<vscode.DebugAdapterExecutable> {
    const command = await this.server.executable();
    if (!command) throw new Error(NO_SERVER);
    return new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: homedir() });
  }

  /** Debugs the kernel at the cursor, or else one of the file's. */
  async startAtCursor(): Promise<void> {
    const kernel = await this.kernelAtCursor();
    if (kernel) await this.start(...kernel);
  }

  async start(params: KernelParams, found: KernelInstances, extra: object = {}): Promise<void> {
    const configuration = await configure(params, found);
    if (!configuration) return;
    // A second session would only compete for the breakpoints and the viewer.
    const active = vscode.debug.activeDebugSession;
    if (active?.type === DEBUG_TYPE) await vscode.debug.stopDebugging(active);
    const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(params.textDocument.uri));
    await vscode.debug.startDebugging(folder, { ...configuration, ...extra });
  }

  /** Called after variables such as `${file}` are substituted. Undefined cancels the session. */
  async resolve(
    folder: vscode.WorkspaceFolder | undefined,
    given: vscode.DebugConfiguration,
  ): Promise<vscode.DebugConfiguration | undefined> {
    const settings = vscode.workspace.getConfiguration("vpto.run");
    const defaults = { cwd: folder?.uri.fsPath, stepLimit: settings.get("stepLimit") };
    const uri = this.cursor.params?.textDocument.uri;
    const isActiveFile = given.program === undefined || (uri && given.program === vscode.Uri.parse(uri).fsPath);
    if (!isActiveFile || given.kernel !== undefined || given.line !== undefined) return { ...defaults, ...given };
    const kernel = await this.kernelAtCursor();
    const configuration = kernel && (await configure(...kernel));
    return configuration && { ...defaults, ...configuration, ...given };
  }

  private async kernelAtCursor(): Promise<[KernelParams, KernelInstances] | undefined> {
    const at = async (params: KernelParams): Promise<[KernelParams, KernelInstances] | undefined> => {
      const found = await this.server.request("vpto/instances", params);
      return found ? [params, found] : undefined;
    };
    const { params } = this.cursor;
    const atCursor = params && (await at(params));
    if (atCursor) return atCursor;
    const kernels = params ? await this.server.kernels(params.textDocument) : [];
    if (!params || kernels.length === 0) {
      void vscode.window.showInformationMessage(this.server.isRunning ? "Open a file with a kernel first." : NO_SERVER);
      return undefined;
    }
    const items = kernels.map((kernel) => ({
      label: plain(kernel.name),
      description: plain(kernel.detail ?? ""),
      kernel,
    }));
    const picked =
      items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title: "Kernel to debug" });
    if (!picked) return undefined;
    const kernel = await at({ ...params, position: picked.kernel.selectionRange.start });
    if (!kernel) void vscode.window.showWarningMessage(`Fix the errors in ${picked.kernel.name} first.`);
    return kernel;
  }
}

/** The configuration for the instance that is shown. Undefined if the file is not on disk, where the adapter reads it. */
async function configure(params: KernelParams, found: KernelInstances): Promise<vscode.DebugConfiguration | undefined> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(params.textDocument.uri));
  if (document.isUntitled || (document.isDirty && !(await document.save()))) {
    void vscode.window.showInformationMessage("Save the file first: the debugger reads it from disk.");
    return undefined;
  }
  const { name } = found.kernel;
  const instance = found.instances.find(({ shown }) => shown)?.value;
  return {
    type: DEBUG_TYPE,
    request: "launch",
    name,
    program: document.uri.fsPath,
    kernel: name,
    instance,
    stopOnEntry: "auto",
  };
}
