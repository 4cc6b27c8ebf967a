// What the pages share. Each file directly in src/webview/ is a page; their modules are in its subfolders.

/** Strings become text nodes, so a name is never parsed as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A colour of the editor's theme, such as "charts-blue", for drawing on a canvas. */
export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--vscode-${name}`).trim();
}

/** The editor applies a theme by setting attributes of the page. */
export function onThemeChange(listener: () => void): void {
  const observer = new MutationObserver(listener);
  for (const target of [document.documentElement, document.body]) observer.observe(target, { attributes: true });
}
