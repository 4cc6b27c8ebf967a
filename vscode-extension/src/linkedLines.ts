// Highlights the IR lines that match the cursor in the source, and the reverse.

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";
import { coalesced } from "./coalesced";
import { isUriOf, toRange } from "./convert";
import type { Found } from "./currentKernel";
import type { IrResult, MapEntry } from "./protocol";
import type { Server } from "./server";

const BACKGROUND = new vscode.ThemeColor("vpto.linkedLineBackground");
const TERMINATOR = /^\s*(?:return\b|func\.return\b|scf\.yield\b|})/;

/** What the preview shows. Without `ir`, the text only says why there is none. Stale IR has no map. */
export interface Listing {
  text: string;
  ir: Found<IrResult> | undefined;
  map: MapEntry[];
}

/** Where an op was written, and the calls that it was inlined through. */
function locationsOf(entry: MapEntry): Location[] {
  return [entry, ...(entry.calls ?? [])];
}

export class LinkedLines {
  private readonly inIr = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: BACKGROUND,
    overviewRulerColor: BACKGROUND,
  });
  private readonly inSource = vscode.window.createTextEditorDecorationType({ backgroundColor: BACKGROUND });
  private readonly redraw = coalesced(() => this.draw());
  private listing: Listing = { text: "", ir: undefined, map: [] };
  /** The other editor scrolls only when one of these changes, so that typing never scrolls it. */
  private revealed = { cursor: "", listing: "" };

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly irUri: vscode.Uri,
  ) {
    context.subscriptions.push(
      this.inIr,
      this.inSource,
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.isIr(textEditor) && this.redraw()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.redraw()),
      vscode.workspace.onDidChangeTextDocument((edit) => this.isIr(edit) && this.redraw()),
    );
  }

  update(listing: Listing): void {
    this.listing = listing;
    void this.redraw();
  }

  private isIr({ document }: { document: vscode.TextDocument }): boolean {
    return document.uri.scheme === this.irUri.scheme;
  }

  private async draw(): Promise<void> {
    const { activeTextEditor: active, visibleTextEditors: editors } = vscode.window;
    const previews = editors.filter((editor) => this.isIr(editor));
    // The editor applies new text a moment later, and the map does not describe the text before it.
    const listing = previews[0]?.document.getText() === this.listing.text ? this.listing : undefined;
    const map = listing?.map ?? [];
    const line = active?.selection.active.line;
    const fromIr = active !== undefined && this.isIr(active);
    const lit = fromIr ? map.filter((entry) => entry.line === line) : await this.entriesAt(active, map);

    const cursor = `${active?.document.uri}:${line}`;
    const hasMoved = cursor !== this.revealed.cursor;
    for (const editor of editors.filter((each) => !this.isIr(each))) {
      const locations = fromIr ? lit.flatMap(locationsOf).filter(({ uri }) => isUriOf(uri, editor)) : [];
      const ranges = locations.map(({ range }) => toRange(range));
      editor.setDecorations(this.inSource, ranges);
      if (ranges[0] && hasMoved) editor.revealRange(startOf(ranges[0].start));
    }
    if (lit.length > 0) this.revealed.cursor = cursor;

    const isNew = listing !== undefined && identityOf(listing) !== this.revealed.listing;
    if (listing || previews.length === 0) this.revealed.listing = listing ? identityOf(listing) : "";
    // The last op is the statement's own; constants that it needs are far above it.
    const lines = listing?.text.split("\n") ?? [];
    const own = lit.filter((entry) => !TERMINATOR.test(lines[entry.line] ?? "")).at(-1) ?? lit[0];
    for (const editor of previews) {
      editor.setDecorations(this.inIr, lit.map(startOf));
      if (isNew) {
        const target = own ?? nearest(listing, active) ?? { line: 0 };
        editor.revealRange(startOf(target), vscode.TextEditorRevealType.InCenter);
      } else if (own && hasMoved && !fromIr) {
        editor.revealRange(startOf(own), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
      }
    }
  }

  /** The ops of the statement at the cursor, on whichever of its lines that is. */
  private async entriesAt(editor: vscode.TextEditor | undefined, map: MapEntry[]): Promise<MapEntry[]> {
    if (editor?.document.languageId !== "python" || map.length === 0) return [];
    const { line, character } = editor.selection.active;
    const params = { textDocument: { uri: editor.document.uri.toString() }, position: { line, character } };
    const { startLine = line, endLine = line } = (await this.server.request("vpto/logicalLine", params)) ?? {};
    const matches = ({ uri, range: { start } }: Location) =>
      startLine <= start.line && start.line <= endLine && isUriOf(uri, editor);
    return map.filter((entry) => locationsOf(entry).some(matches));
  }
}

function startOf({ line }: { line: number }): vscode.Range {
  return new vscode.Range(line, 0, line, 0);
}

function identityOf({ ir }: Listing): string {
  return JSON.stringify([ir?.params.textDocument.uri, ir?.result.kernel.name, ir?.result.stage]);
}

/** For a cursor on a line of the kernel that has no IR: the op whose source is closest. */
function nearest({ ir, map }: Listing, editor: vscode.TextEditor | undefined): MapEntry | undefined {
  const cursor = ir && isUriOf(ir.params.textDocument.uri, editor) ? editor?.selection.active : undefined;
  if (!ir || !cursor || !toRange(ir.result.kernel.range).contains(cursor)) return undefined;
  const distance = (entry: MapEntry) => Math.abs((entry.calls?.at(-1) ?? entry).range.start.line - cursor.line);
  return [...map].sort((a, b) => distance(a) - distance(b) || b.line - a.line)[0];
}
