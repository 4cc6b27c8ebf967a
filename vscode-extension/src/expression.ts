// The expression that the debugger's hover evaluates. The editor's own choice stops at a bracket or a space.

/** Blanks strings and the comment, so that their words and brackets do not count. */
function code(line: string): string {
  return line.replace(/"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|#.*/g, (text) => " ".repeat(text.length));
}

/** The end of the subscripts that start at `at`, as far as they close on this line. */
function afterSubscripts(line: string, at: number): number {
  let [end, depth] = [at, 0];
  for (let next = at; next < line.length && (depth > 0 || line[next] === "["); next++) {
    if (line[next] === "[") depth++;
    if (line[next] === "]" && --depth === 0) end = next + 1;
  }
  return end;
}

/** The name at `character` with its qualifiers and subscripts; between names, the subscript expression around it. */
export function expressionAt(text: string, character: number): [start: number, end: number] | undefined {
  const line = code(text);
  let found: [number, number] | undefined;
  const starts = new Map<number, number>();
  for (const { index, 0: name } of line.matchAll(/(?<![\p{L}\p{N}_])[\p{L}_][\p{L}\p{N}_]*/gu)) {
    if (index > character) break;
    // An attribute continues the expression that ends at its dot.
    const start = line[index - 1] === "." ? starts.get(index - 1) : index;
    if (start === undefined) continue;
    const end = afterSubscripts(line, index + name.length);
    starts.set(end, start);
    const isCalled = line[end] === "(";
    const isKeyword = /^=(?!=)/.test(line.slice(end)) && /[(,]\s*$/.test(line.slice(0, start));
    if (character < end) found = isCalled || isKeyword ? undefined : [start, end];
  }
  return found;
}
