// The language service, behind the console's editor, `orrery lsp` and the shell's tab key.
import type { Assistance, AssistRequest } from "#lib/language/assistance.ts";
import { Cursor } from "./cursor.ts";
import { diagnose } from "./diagnostics.ts";
import { columnLines, type Insight, suggestionsAt } from "./suggestions.ts";

const maxOverloads = 8;

function unquoted(name: string): string {
  return name.replace(/["[\]]/g, "").toLowerCase();
}

async function hoverAt(cursor: Cursor, insight: Insight): Promise<Assistance["hover"]> {
  const { start, end } = cursor.word;
  const written = cursor.text.slice(start, end);
  const source = cursor.sources.find((each) => each.start <= cursor.offset && cursor.offset <= each.end);
  const rowset = source?.text ?? (written.startsWith("@") && written);
  const columns = rowset && (await columnLines(rowset, cursor, insight));
  if (columns) return { start: source?.start ?? start, end: source?.end ?? end, text: columns.join("\n") };
  if (cursor.isInText || written === "") return undefined;
  const isCalled = /^\s*\(/.test(cursor.text.slice(end, end + 100));
  const alike = (await suggestionsAt(cursor, insight)).filter(
    ({ text, detail }) => detail && unquoted(text) === unquoted(written),
  );
  const found = alike.find(({ kind }) => (kind === "function") === isCalled) ?? alike[0];
  if (!found?.detail) return undefined;
  const lines =
    found.kind === "function" ? found.detail.split("\n").slice(0, maxOverloads) : [`${found.text} ${found.detail}`];
  return { start, end, text: lines.join("\n") };
}

export async function assist(request: AssistRequest, insight: Insight): Promise<Assistance> {
  if (request.wants === "diagnostics") return { diagnostics: await diagnose(request, insight) };
  const cursor = new Cursor(request.script, request.language, Math.min(request.offset ?? 0, request.script.length));
  if (request.wants === "hover") return { hover: await hoverAt(cursor, insight) };
  return { completions: { ...cursor.word, suggestions: cursor.isInText ? [] : await suggestionsAt(cursor, insight) } };
}
