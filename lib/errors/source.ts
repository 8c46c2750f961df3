/** A script, under the name that messages call it. */
export interface Source {
  readonly name: string;
  readonly text: string;
  /** The modules and resources that come with it, by name: a text, or a file of the store. */
  readonly files?: Readonly<Record<string, string | { readonly path: string }>> | undefined;
}

/** A stretch of a script in UTF-16 units, end exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Where in a script an error lies. Lines and columns count from 1; columns and width are in code points. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly width: number;
  readonly lineText: string;
}

export function placeOf(source: Source, span: Span): Place {
  const linesBefore = source.text.slice(0, span.start).split(/\r\n|\r|\n/);
  const head = linesBefore.at(-1) ?? "";
  const tail = /^[^\r\n]*/.exec(source.text.slice(span.start))?.[0] ?? "";
  return {
    file: source.name,
    line: linesBefore.length,
    column: [...head].length + 1,
    width: Math.max(1, [...tail.slice(0, span.end - span.start)].length),
    lineText: head + tail,
  };
}
