// Profiles a kernel, and shows its timeline. The server keeps the events, and the page asks for what it has in view.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import { isUriOf } from "./convert";
import { Panel } from "./panel";
import {
  PROFILE,
  type ProfileResult,
  type ProfileSummary,
  type SourceLine,
  type TimelineQuery,
  type TimelineResult,
} from "./profileProtocol";
import type { KernelParams } from "./protocol";
import type { Server } from "./server";

/** A view is null if the server no longer has the profile. */
export type TimelineMessage = { profile: ProfileSummary } | { id: string; view: TimelineResult | null };

export type TimelinePageEvent =
  | { kind: "ready" | "profileAgain" }
  | { kind: "view"; query: TimelineQuery }
  | { kind: "goTo"; op: number; depth: number };

export class Timeline {
  private readonly panel: Panel<TimelineMessage, TimelinePageEvent>;
  private readonly refresh = coalesced(() => this.update());
  private profile: ProfileSummary | undefined;
  private kernel: KernelParams | undefined;
  private query: TimelineQuery | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    this.panel = new Panel(context, "timeline", "Timeline", (event) => this.handle(event));
    context.subscriptions.push(server.onDidSettle(() => this.panel.isVisible && this.refresh()));
  }

  /** The server reports progress and failures itself. */
  async run(params: KernelParams): Promise<void> {
    const result = await vscode.commands.executeCommand<ProfileResult | null>(PROFILE, params);
    if (!result?.profile) return this.refresh();
    this.profile = result.profile;
    this.kernel = params;
    this.query = undefined;
    this.panel.setTitle(`Timeline: ${result.profile.kernel}`);
    this.panel.show();
    await this.panel.post({ profile: result.profile });
  }

  private handle(event: TimelinePageEvent): unknown {
    switch (event.kind) {
      case "ready":
        return this.profile && this.panel.post({ profile: this.profile });
      case "profileAgain":
        return this.kernel && vscode.commands.executeCommand("vpto.profile", this.kernel);
      case "view":
        this.query = event.query;
        return this.refresh();
      case "goTo": {
        const target = this.profile?.ops[event.op]?.stack.at(event.depth);
        return target && goTo(target);
      }
    }
  }

  private async update(): Promise<void> {
    const id = this.profile?.id;
    if (id === undefined || !this.query) return;
    const view = await this.server.request("vpto/timeline", { profile: id, ...this.query });
    if (id !== this.profile?.id) return;
    this.kernel = view?.kernel ?? this.kernel;
    await this.panel.post({ id, view });
  }
}

async function goTo({ uri, line, text }: SourceLine): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  // An edit since the profile may have moved the line, so take the nearest one with its text.
  const lines = document.getText().split(/\r\n|\r|\n/);
  const same = lines.flatMap((each, number) => (each.trim() === text ? [number] : []));
  const nearest = same.sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0];
  const found = document.lineAt(nearest ?? Math.min(line, document.lineCount - 1));
  const start = found.range.start.translate(0, found.firstNonWhitespaceCharacterIndex);
  const open = vscode.window.visibleTextEditors.find((editor) => isUriOf(uri, editor));
  await vscode.window.showTextDocument(document, {
    viewColumn: open?.viewColumn ?? vscode.ViewColumn.One,
    selection: new vscode.Range(start, found.range.end),
  });
}
