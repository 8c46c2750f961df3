// The texts of a job as their authors wrote them.
import type { JobRecord } from "#lib/history/record.ts";

const mapMarker = "\n//# sourceMappingURL=data:application/json;base64,";

/** A module arrives bundled, with its own files in its source map. Undefined for any other text. */
function bundled(text: string): [string, string][] | undefined {
  if (!text.startsWith("// orrery-module ")) return undefined;
  try {
    const bytes = Uint8Array.from(atob(text.slice(text.lastIndexOf(mapMarker) + mapMarker.length)), (letter) =>
      letter.charCodeAt(0),
    );
    const map: { sources: string[]; sourcesContent: unknown[] } = JSON.parse(new TextDecoder().decode(bytes));
    return map.sources.flatMap((name, at): [string, string][] => {
      const content = map.sourcesContent[at];
      return typeof content === "string" ? [[String(name), content]] : [];
    });
  } catch {
    // A damaged one is shown as it came.
    return undefined;
  }
}

export interface Sources {
  /** By name, the script first. A file of the store has only its path. */
  readonly files: ReadonlyMap<string, string | { readonly path: string }>;
  /** The one that holds the line of the job's error. */
  readonly atFault: string | undefined;
}

export function sourcesIn({ job, script, statements }: JobRecord): Sources {
  const given = Object.entries(script.files ?? {}).flatMap(
    ([name, content]): [string, typeof content][] =>
      (typeof content === "string" && bundled(content)) || [[name, content]],
  );
  const modules = new Set(statements.flatMap(({ plan }) => Object.values(plan.code?.modules ?? {})));
  const files = new Map([
    [script.name, script.script],
    ...given,
    ...[...modules].flatMap((text) => bundled(text) ?? []),
  ]);
  // Code between #TS and #ENDTS goes by the script's name too.
  files.set(script.name, script.script);
  const place = job.error?.place;
  const text = place && files.get(place.file);
  return {
    files,
    atFault: place && typeof text === "string" && text.includes(place.lineText) ? place.file : undefined,
  };
}
