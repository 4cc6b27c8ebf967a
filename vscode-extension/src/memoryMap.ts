// The panel that shows the addresses of a kernel's tiles.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import { isUriOf, toRange } from "./convert";
import type { Cursor } from "./cursor";
import { Panel } from "./panel";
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
  private readonly panel: Panel<MapModel, MapEvent>;
  private model: MapModel = { title: "Put the cursor in a kernel", note: "", memories: [] };
  private readonly refresh = coalesced(() => this.update());

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly cursor: Cursor,
  ) {
    this.panel = new Panel(context, "memoryMap", "Memory map", (event) =>
      event === "ready" ? this.refresh() : this.goTo(event),
    );
    const refreshIfVisible = () => this.panel.isVisible && this.refresh();
    context.subscriptions.push(cursor.onDidMove(refreshIfVisible), server.onDidSettle(refreshIfVisible));
  }

  show(): void {
    this.panel.show();
  }

  private async update(): Promise<void> {
    const params = this.cursor.params;
    const ir = params && (await this.server.request("vpto/ir", { ...params, stage: "lowered" }));
    if (ir) {
      const isEmpty = ir.memory.every(({ tiles }) => tiles.length === 0);
      const note = ir.stale ? `Out of date: ${ir.problem}` : isEmpty ? "This kernel has no tiles." : "";
      this.model = { title: `${ir.kernel.name}: ${ir.instance.label}`, note, memories: ir.memory };
    }
    await this.panel.post(this.model);
  }

  private async goTo({ memory, tile }: Exclude<MapEvent, "ready">): Promise<void> {
    const location = this.model.memories[memory]?.tiles[tile]?.location;
    if (!location) return;
    const open = vscode.window.visibleTextEditors.find((editor) => isUriOf(location.uri, editor));
    const options = { viewColumn: open?.viewColumn ?? vscode.ViewColumn.One, selection: toRange(location.range) };
    await vscode.window.showTextDocument(vscode.Uri.parse(location.uri), options);
  }
}
