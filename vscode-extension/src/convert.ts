// Converts the server's values to the editor's.

import * as vscode from "vscode";
import type { Range } from "vscode-languageclient";

export function toRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

/** The editor and the server may escape one URI differently. */
export function isSameUri(uri: string, other: vscode.Uri | undefined): boolean {
  return vscode.Uri.parse(uri).toString() === other?.toString();
}

export function isUriOf(uri: string, editor: vscode.TextEditor | undefined): boolean {
  return isSameUri(uri, editor?.document.uri);
}

/** The URI of a file after it, or a folder above it, was renamed. */
export function renamed(uri: string, { files }: vscode.FileRenameEvent): string {
  const path = vscode.Uri.parse(uri).toString();
  const moved = files.find(({ oldUri }) => `${path}/`.startsWith(`${oldUri}/`));
  return moved ? moved.newUri + path.slice(moved.oldUri.toString().length) : uri;
}

/** The editor would draw `$(name)` as an icon. */
export function plain(text: string): string {
  return text.replaceAll("$(", "\\$(");
}
