// The panel that shows the addresses of a kernel's tiles.

import * as vscode from "vscode";
import { coalesced } from "./coalesced";
import { isUriOf, toRange } from "./convert";
import type { CurrentKernel } from "./currentKernel";
import { Panel } from "./panel";
import type { Memory } from "./protocol";

export interface MapModel {
  title: string;
  note: string;
  /** Why `memories` does not describe the current text. */
  problem?: string;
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
    private readonly current: CurrentKernel,
  ) {
    this.panel = new Panel(context, "memoryMap", "Memory map", (event) =>
      event === "ready" ? this.refresh() : this.goTo(event),
    );
    current.views.push(this.panel);
    context.subscriptions.push(current.onDidChange(() => this.panel.isVisible && this.refresh()));
  }

  show(): void {
    this.panel.show();
  }

  private async update(): Promise<void> {
    const ir = (await this.current.ir({ stage: "lowered" }))?.result;
    if (ir) {
      const problem = ir.memoryStale ? (ir.problem ?? undefined) : undefined;
      const empty =
        "constants" in ir.instance.value ? "PTODSL kernels have no memory map." : "There are no tiles to show.";
      const note = ir.problem ?? (ir.memory.length === 0 ? empty : "");
      this.model = { title: `${ir.kernel.name}: ${ir.instance.label}`, note, problem, memories: ir.memory };
    } else {
      this.model = { ...this.model, note: "", problem: this.current.problem };
    }
    await this.panel.post(this.model);
  }

  private async goTo({ memory, tile }: Exclude<MapEvent, "ready">): Promise<void> {
    const location = this.model.memories[memory]?.tiles[tile]?.location;
    if (!location || this.model.problem) return;
    const open = vscode.window.visibleTextEditors.find((editor) => isUriOf(location.uri, editor));
    const options = { viewColumn: open?.viewColumn ?? vscode.ViewColumn.One, selection: toRange(location.range) };
    await vscode.window.showTextDocument(vscode.Uri.parse(location.uri), options);
  }
}
