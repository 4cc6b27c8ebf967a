// Shares Python files with another language server. For some features the editor asks only one provider, the newest.

import * as path from "node:path";
import * as vscode from "vscode";
import {
  CallHierarchyPrepareRequest,
  type LanguageClient,
  type Middleware,
  RenameRequest,
  SignatureHelpRequest,
} from "vscode-languageclient/node";
import { usesDsl } from "./detection";

const DIMMED = vscode.window.createTextEditorDecorationType({
  opacity: "0.6",
  rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
});

interface Tokens {
  version: number;
  skipped: vscode.Range[];
}

async function definitionsAt(uri: vscode.Uri, position: vscode.Position): Promise<vscode.Location[]> {
  type Found = (vscode.Location | vscode.LocationLink)[];
  const found = await vscode.commands.executeCommand<Found>("vscode.executeDefinitionProvider", uri, position);
  return found.map((it) =>
    "uri" in it ? it : new vscode.Location(it.targetUri, it.targetSelectionRange ?? it.targetRange),
  );
}

export class Coexistence {
  private client: LanguageClient | undefined;
  private readonly withCallHierarchy = new Set<string>();
  /** The positions at which we are asking the editor for the other servers' definitions. */
  private readonly ownQueries = new Set<string>();
  private tokens = new WeakMap<vscode.TextDocument, Tokens>();
  /** Replacing the rename provider would abort a rename whose box is open, so that waits for the rename's end. */
  private isRenaming = false;
  private isWaiting = false;

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.offerCallHierarchy();
        this.dim();
      }),
      vscode.window.onDidChangeTextEditorSelection(() => this.endRename()),
    );
  }

  readonly middleware: Middleware = {
    // Ours cover only kernels, and any ranges would turn off the editor's folding by indentation for the whole file.
    provideFoldingRanges: () => null,
    prepareRename: async (document, position, token, next) => {
      this.isRenaming = true;
      let range: Awaited<ReturnType<typeof next>>;
      try {
        range = await next(document, position, token);
        return range;
      } finally {
        if (!range) this.endRename();
      }
    },
    provideRenameEdits: async (document, position, name, token, next) => {
      try {
        return await next(document, position, name, token);
      } finally {
        this.endRename();
      }
    },
    provideDefinition: async (document, position, token, next) => {
      const key = `${document.uri} ${position.line} ${position.character}`;
      if (this.ownQueries.delete(key)) return null;
      const ours = (await next(document, position, token)) as vscode.Location[] | null;
      if (!ours?.length) return ours;
      // The editor merges only equal ranges, and Python's range of a parameter includes the annotation.
      this.ownQueries.add(key);
      const others = await definitionsAt(document.uri, position).finally(() => this.ownQueries.delete(key));
      return ours.filter(
        ({ uri, range }) => !others.some((it) => `${it.uri}` === `${uri}` && it.range.start.isEqual(range.start)),
      );
    },
    provideDocumentSemanticTokens: async (document, token, next) => {
      const { version } = document;
      const tokens = await next(document, token);
      // No event tells of a new provider, but the editor then asks for the tokens of an unchanged text.
      if ((this.tokens.get(document)?.version ?? version) === version) this.becomeNewest();
      if (document.version === version) {
        this.tokens.set(document, { version, skipped: tokens ? this.skippedRanges(tokens) : [] });
        this.dim();
      }
      return tokens;
    },
  };

  /** Call this when a client starts to run, and without one when it stops. */
  attach(client: LanguageClient | undefined): void {
    this.client = client;
    this.tokens = new WeakMap();
    this.withCallHierarchy.clear();
    this.dim();
  }

  private endRename(): void {
    this.isRenaming = false;
    if (this.isWaiting) this.becomeNewest();
  }

  /** These two fall back to the next provider where we have no answer. */
  private becomeNewest(): void {
    const { client } = this;
    const capabilities = client?.initializeResult?.capabilities;
    this.isWaiting = this.isRenaming;
    if (!client?.isRunning() || !capabilities || this.isWaiting) return;
    for (const feature of [client.getFeature(RenameRequest.method), client.getFeature(SignatureHelpRequest.method)]) {
      feature.clear();
      feature.initialize(capabilities, client.clientOptions.documentSelector as []);
    }
  }

  /** Call hierarchy has no fallback, so ours is only for files with kernels. */
  offerCallHierarchy(): void {
    // Remove the provider for all files, which the client registers when it starts.
    if (this.withCallHierarchy.size === 0) this.client?.getFeature(CallHierarchyPrepareRequest.method).clear();
    for (const { document } of this.client?.isRunning() ? vscode.window.visibleTextEditors : []) {
      const { uri } = document;
      if (document.languageId !== "python" || this.withCallHierarchy.has(`${uri}`) || !usesDsl(document)) continue;
      this.withCallHierarchy.add(`${uri}`);
      const name = path.posix.basename(uri.path).replace(/[*?[\]{}]/g, "?");
      const pattern = uri.scheme === "file" ? { baseUri: `${vscode.Uri.joinPath(uri, "..")}`, pattern: name } : name;
      const registerOptions = { documentSelector: [{ scheme: uri.scheme, language: "python", pattern }] };
      this.client?.getFeature(CallHierarchyPrepareRequest.method).register({ id: `${uri}`, registerOptions });
    }
  }

  /** The editor may draw the other server's tokens instead of ours, so a decoration dims the skipped branches. */
  private dim(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const tokens = this.tokens.get(editor.document);
      if (!tokens || tokens.version === editor.document.version) editor.setDecorations(DIMMED, tokens?.skipped ?? []);
    }
  }

  private skippedRanges({ data }: vscode.SemanticTokens): vscode.Range[] {
    const legend = this.client?.initializeResult?.capabilities.semanticTokensProvider?.legend;
    const skipped = legend ? 1 << legend.tokenModifiers.indexOf("skipped") : 0;
    const ranges = [];
    for (let at = 0, line = 0, column = 0; at < data.length; at += 5) {
      const [lines = 0, columns = 0, length = 0, , modifiers = 0] = data.subarray(at, at + 5);
      line += lines;
      column = lines ? columns : column + columns;
      if (modifiers & skipped) ranges.push(new vscode.Range(line, column, line, column + length));
    }
    return ranges;
  }
}
