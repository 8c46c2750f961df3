import type { Script } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import type { Source, Span } from "#lib/errors/source.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { CompileOptions, Statement } from "./engine.ts";

export interface SourcedStatement extends Statement {
  readonly source: Source;
  readonly dialect: Dialect;
}

/** These parts of the text, each on its own line and column. */
function only(text: string, spans: readonly Span[]): string {
  return spans
    .map(({ start, end }, at) => {
      const lines = text.slice(spans[at - 1]?.end ?? 0, start).split(/\r\n|\r|\n/);
      const gap = "\n".repeat(lines.length - 1) + " ".repeat([...present(lines.at(-1))].length);
      return (at === 0 ? gap : gap.replace(/^ ?/, ";")) + text.slice(start, end);
    })
    .join("");
}

/** The text from `start` to the end of the last of these statements, with the parameters that they take. */
export function scriptOf(
  statements: readonly SourcedStatement[],
  start: number,
  options: CompileOptions,
  keepsLines = false,
): Script {
  const { source, dialect, span, prelude, settingsFrom } = present(statements.at(-1), "a statement");
  const used = new Set(statements.flatMap((statement) => statement.parameters));
  return {
    name: source.name,
    language: dialect,
    script:
      start > 0 && (keepsLines || prelude.length > 0)
        ? only(source.text, [...prelude, span])
        : source.text.slice(start, span.end),
    files: source.files,
    parameters: Object.fromEntries([...(options.parameters ?? [])].filter(([name]) => used.has(name))),
    settings: start > 0 && !options.isInSession ? settingsFrom(options.settings ?? {}) : options.settings,
    partitions: options.layout?.partitions,
    follow: options.follow,
  };
}
