import type { Dialect } from "#lib/types/forms.ts";

export interface Draft {
  readonly language: Dialect;
  readonly script: string;
  /** A `name=value` to a line. */
  readonly parameters: string;
}

/** From a link, or else as this tab left it. A link only fills the editor, and never runs anything. */
export function openDraft(search: URLSearchParams): Draft {
  const fields = search.has("script") ? search : new URLSearchParams(sessionStorage.getItem("draft") ?? "");
  const language = fields.get("language") === "scope" ? "scope" : "sql";
  return { language, script: fields.get("script") ?? "", parameters: fields.get("parameters") ?? "" };
}

/** The longest address that servers can be counted on to take. */
const maxLinkLength = 8000;

/** Empty if it is too long. */
export function linkTo(draft: Draft): string {
  const query = new URLSearchParams({ ...draft }).toString();
  return query.length > maxLinkLength ? "" : `${location.origin}/console/editor?${query}`;
}

export function keepDraft(draft: Draft): void {
  try {
    sessionStorage.setItem("draft", new URLSearchParams({ ...draft }).toString());
  } catch {
    // Too large to keep, and an older one must not come back in its place.
    sessionStorage.removeItem("draft");
  }
}

export function parametersOf({ parameters }: Draft): Record<string, string> {
  return Object.fromEntries(
    [...parameters.matchAll(/^\s*[:@]?([^=\s]+)\s*=(.*)$/gm)].map(([, name, value]) => [name, value]),
  );
}
