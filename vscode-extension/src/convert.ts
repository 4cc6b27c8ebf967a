// Converts the server's values to the editor's.

import * as vscode from "vscode";
import type { Range } from "vscode-languageclient";

export function toRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

/** The editor and the server may escape one URI differently. */
export function isUriOf(uri: string, editor: vscode.TextEditor | undefined): boolean {
  return vscode.Uri.parse(uri).toString() === editor?.document.uri.toString();
}

/** The editor would draw `$(name)` as an icon. */
export function plain(text: string): string {
  return text.replaceAll("$(", "\\$(");
}
