// The language client, with our own messages in place of the library's, which show stack traces and name no remedy.

import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  CloseAction,
  type ErrorHandler,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  type MessageSignature,
  ResponseError,
  State,
} from "vscode-languageclient/node";
import { notify, RESTART, SHOW_LOG } from "./messages";

const KEEPS_CRASHING = "See the log, and start the server again. It keeps crashing, so it was not restarted.";

export class Client extends LanguageClient {
  private hasRun = false;
  private isRetired = false;

  constructor(command: string, options: LanguageClientOptions) {
    super(
      "vpto",
      "VPTO",
      { command, args: ["serve"], options: { cwd: homedir() } },
      { ...options, initializationFailedHandler: () => false },
    );
    this.onDidChangeState(({ newState }) => {
      this.hasRun ||= newState === State.Running;
    });
  }

  override dispose(timeout?: number): Promise<void> {
    this.isRetired = true;
    return super.dispose(timeout);
  }

  /** Only logs. A retired client's errors mean nothing, such as that it could not send the change that retired it. */
  override error(message: string, data?: unknown): void {
    if (!this.isRetired) super.error(message, data, false);
  }

  override handleFailedRequest<T>(
    type: MessageSignature,
    token: vscode.CancellationToken | undefined,
    error: unknown,
    defaultValue: T,
    showNotification = true,
    throwOnCancel?: boolean,
  ): T {
    try {
      return super.handleFailedRequest(type, token, error, defaultValue, false, throwOnCancel);
    } catch (thrown) {
      if (!(showNotification && thrown instanceof ResponseError)) throw thrown;
      notify("error", { message: thrown.message, actions: [SHOW_LOG] });
      // The editor would show a command's error a second time.
      if (type.method === ExecuteCommandRequest.method) return defaultValue;
      throw thrown;
    }
  }

  override createDefaultErrorHandler(maxRestartCount?: number): ErrorHandler {
    const usual = super.createDefaultErrorHandler(maxRestartCount);
    return {
      error: usual.error.bind(usual),
      closed: async () => {
        // A program that exits before it has answered would do so again. The caller of `start` reports that.
        if (this.isRetired || !this.hasRun) return { action: CloseAction.DoNotRestart, handled: true };
        const result = await usual.closed();
        if (result.action === CloseAction.DoNotRestart) {
          notify("error", { message: KEEPS_CRASHING, actions: [RESTART, SHOW_LOG] });
        }
        return { ...result, handled: true };
      },
    };
  }
}

/** The library traces only while its channel's level is Trace. This channel's level follows `vpto.trace.server`. */
export function traceChannel(log: vscode.LogOutputChannel): vscode.LogOutputChannel {
  const level = () =>
    vscode.workspace.getConfiguration("vpto").get("trace.server") === "off"
      ? vscode.LogLevel.Info
      : vscode.LogLevel.Trace;
  const onDidChangeLogLevel: vscode.Event<vscode.LogLevel> = (listener) =>
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("vpto.trace.server") && listener(level()),
    );
  return { ...log, logLevel: level(), onDidChangeLogLevel, trace: (message) => log.info(message) };
}
