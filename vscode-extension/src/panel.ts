// A webview panel with a strict content security policy. Data reaches its page as messages, never as HTML.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/**
 * The page `name` is src/webview/NAME.ts with media/NAME.css, and draws into an empty `<main>`. It receives each
 * `Message` and sends each `PageEvent`. The editor reloads it whenever it was hidden, so it should ask for its data.
 */
export class Panel<Message, PageEvent> {
  private panel: vscode.WebviewPanel | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly name: string,
    private title: string,
    private readonly onEvent: (event: PageEvent) => unknown,
  ) {}

  get isVisible(): boolean {
    return this.panel?.visible ?? false;
  }

  /** Opens the panel beside the source, or brings it to the front. */
  show({ preserveFocus } = { preserveFocus: true }): void {
    if (this.panel) {
      this.panel.reveal(undefined, preserveFocus);
      return;
    }
    const root = this.context.extensionUri;
    const panel = vscode.window.createWebviewPanel(
      `vpto.${this.name}`,
      this.title,
      { viewColumn: vscode.ViewColumn.Two, preserveFocus },
      { enableScripts: true, localResourceRoots: ["dist", "media"].map((name) => vscode.Uri.joinPath(root, name)) },
    );
    panel.webview.onDidReceiveMessage(this.onEvent);
    panel.onDidDispose(() => {
      this.panel = undefined;
    });
    panel.webview.html = page(panel.webview, root, this.name);
    this.panel = panel;
  }

  setTitle(title: string): void {
    this.title = title;
    if (this.panel) this.panel.title = title;
  }

  /** Does nothing while the panel is closed. */
  async post(message: Message): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }
}

function page(webview: vscode.Webview, root: vscode.Uri, name: string): string {
  const nonce = randomUUID();
  const resource = (...parts: string[]) => webview.asWebviewUri(vscode.Uri.joinPath(root, ...parts));
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
  <link rel="stylesheet" href="${resource("media", `${name}.css`)}">
</head>
<body><main></main><script nonce="${nonce}" src="${resource("dist", `${name}.js`)}"></script></body>
</html>`;
}
