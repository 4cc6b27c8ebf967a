// Tells from its text whether a file may have kernels.

import type * as vscode from "vscode";

export const MENTIONS_DSL = /\b(?:tilelang_dsl|ptodsl)\b|^\s*@\w+\.(?:vkernel|ckernel|mkernel|inline_proc)\b/m;

export function usesDsl(document: vscode.TextDocument): boolean {
  return document.languageId === "vpto" || (document.languageId === "python" && MENTIONS_DSL.test(document.getText()));
}
