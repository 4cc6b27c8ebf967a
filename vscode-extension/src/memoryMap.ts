// The panel that shows the addresses of a kernel's tiles. Data reaches the page as messages, never as HTML.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import { isUriOf, toRange } from "./convert";
import type { Cursor } from "./cursor";
import type { Memory } from "./protocol";
import type { Server } from "./server";

export interface MapModel {
  title: string;
  note: string;
  memories: Memory[];
}

/** A message from the page: it has loaded, or the tile at these indices was clicked. */
export type MapEvent = "ready" | { memory: number; tile: number };

export class MemoryMap {
  private panel: vscode.WebviewPanel | undefined;
  private model: MapModel = { title: "Put the cursor in a kernel", note: "", memories: [] };
  private readonly refresh = coalesced(() => this.update());

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly cursor: Cursor,
  ) {
    const refreshIfVisible = () => this.panel?.visible && this.refresh();
    context.subscriptions.push(cursor.onDidMove(refreshIfVisible), server.onDidSettle(refreshIfVisible));
  }

  show(): void {
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const root = this.context.extensionUri;
    const panel = vscode.window.createWebviewPanel(
      "vpto.memoryMap",
      "Memory map",
      { viewColumn: vscode.ViewColumn.Two, preserveFocus: true },
      { enableScripts: true, localResourceRoots: ["dist", "media"].map((name) => vscode.Uri.joinPath(root, name)) },
    );
    panel.webview.onDidReceiveMessage((event: MapEvent) => (event === "ready" ? this.refresh() : this.goTo(event)));
    panel.onDidDispose(() => {
      this.panel = undefined;
    });
    panel.webview.html = page(panel.webview, root);
    this.panel = panel;
  }

  private async update(): Promise<void> {
    const params = this.cursor.params;
    const ir = params && (await this.server.request("vpto/ir", { ...params, stage: "lowered" }));
    if (ir) {
      const isEmpty = ir.memory.every(({ tiles }) => tiles.length === 0);
      const note = ir.stale ? `Out of date: ${ir.problem}` : isEmpty ? "This kernel has no tiles." : "";
      this.model = { title: `${ir.kernel.name}: ${ir.instance.label}`, note, memories: ir.memory };
    }
    await this.panel?.webview.postMessage(this.model);
  }

  private async goTo({ memory, tile }: Exclude<MapEvent, "ready">): Promise<void> {
    const location = this.model.memories[memory]?.tiles[tile]?.location;
    if (!location) return;
    const open = vscode.window.visibleTextEditors.find((editor) => isUriOf(location.uri, editor));
    const options = { viewColumn: open?.viewColumn ?? vscode.ViewColumn.One, selection: toRange(location.range) };
    await vscode.window.showTextDocument(vscode.Uri.parse(location.uri), options);
  }
}

function page(webview: vscode.Webview, root: vscode.Uri): string {
  const nonce = randomUUID();
  const resource = (...parts: string[]) => webview.asWebviewUri(vscode.Uri.joinPath(root, ...parts));
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
  <title>Memory map</title>
  <link rel="stylesheet" href="${resource("media", "memoryMap.css")}">
</head>
<body><main></main><script nonce="${nonce}" src="${resource("dist", "memoryMap.js")}"></script></body>
</html>`;
}
