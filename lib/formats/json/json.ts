// JSON lines. An array of objects, or objects that span lines, are read too, but by one thread.
import { present } from "../../errors/assert.ts";
import type { Field } from "../../types/data-type.ts";
import type { ByteRange } from "../../volume/volume.ts";
import type { BlockFormat, Scanner } from "../blocks/block-format.ts";
import { Damage, maxBlockBytes } from "../blocks/bytes.ts";
import { cutAtMarkers, lineEnds, readRange, type StoredFile } from "../blocks/stored-file.ts";
import { spelledSource } from "../blocks/values.ts";
import type { JsonFormat } from "../format.ts";
import { readBytes } from "../local-bytes.ts";
import { closeBracket, JsonInput, membersReader, openBrace, openBracket } from "./parser.ts";
import { Shapes } from "./shapes.ts";

interface Work extends ByteRange {
  /** Unset where the one column gets the text of objects. */
  readonly fields: readonly Field[] | undefined;
  readonly allNames: string[];
  readonly hasLines: boolean;
  /** Whether all the bytes before these are there to count lines in. */
  readonly followsFetched: boolean;
}

const headBytes = 2 ** 16;

async function open(file: StoredFile, format: JsonFormat, fields: readonly Field[] = []): Promise<Scanner<Work>> {
  const head = (await readRange(file, 0, Math.min(file.size, headBytes))).toString("latin1");
  if (/^(?:\xff\xfe|\xfe\xff)/.test(head)) throw new Damage("it is UTF-16, and JSON must be UTF-8");
  if (head.startsWith("\x1f\x8b")) throw new Damage("it is gzip data, which needs a name that ends in .gz");
  const dataStart = head.startsWith("\xef\xbb\xbf") ? 3 : 0;
  const firstLine = /^\s*(\[|[^\n]*\n)/.exec(head.slice(dataStart))?.[1];
  const hasLines = firstLine === undefined || firstLine.trimEnd().endsWith("}");
  return {
    columns: undefined,
    locate: spelledSource,
    async plan(split, sources) {
      if (!hasLines && split.start > 0) return [];
      if (!hasLines) await file.fetch([{ start: 0, end: file.size }]);
      const runs = hasLines
        ? await cutAtMarkers(file, split, { ...lineEnds, dataStart })
        : [{ start: dataStart, end: file.size }];
      const wanted = format.asExamples ? undefined : sources.map(({ position }) => present(fields[position]));
      const common = {
        fields: wanted,
        allNames: fields.map(({ name }) => name),
        hasLines,
        followsFetched: split.start === 0,
      };
      return runs.map((run) => ({ work: { ...common, ...run }, bytes: run.end - run.start }));
    },
  };
}

function lineAt(path: string, offset: number): number {
  let line = 1;
  for (let start = 0; start < offset; start += 2 ** 20) {
    const bytes = readBytes(path, start, Math.min(offset, start + 2 ** 20));
    for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) line++;
  }
  return line;
}

export const json: BlockFormat<JsonFormat, Work> = {
  title: "JSON",
  isText: true,
  open,
  *decode({ work, path }, batch) {
    if (work.end - work.start > maxBlockBytes)
      throw new Damage("it has more than 512 MB that are not one object to a line");
    const input = new JsonInput(readBytes(path, work.start, work.end));
    const readMembers = work.fields && membersReader(work.fields, work.allNames);
    const isArray = !work.hasLines && input.takes(openBracket);
    const shapes = new Shapes();
    let start = 0;
    try {
      for (
        let more = isArray ? !input.takes(closeBracket) : input.peek() >= 0;
        more;
        more = isArray ? input.goesOn(closeBracket) : input.peek() >= 0
      ) {
        const first = input.peek();
        start = input.at;
        if (first !== openBrace) throw input.expected("an object");
        const { lineBreaks } = input;
        if (readMembers) readMembers(input, batch.columns);
        else input.skipValue();
        // The file may be cut at any line, and must fail alike wherever that is.
        if (work.hasLines && input.lineBreaks > lineBreaks)
          throw new Damage("the object does not end on its line, as the first does");
        if (!readMembers) {
          if (!shapes.isNew(input.bytes, start, input.at)) continue;
          present(batch.columns[0]).addString(input, start, input.at - start);
        }
        if (batch.endRow(input.at - start)) yield;
      }
      if (input.peek() >= 0) throw input.expected("the end of the file");
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      const offset = work.start + start;
      throw new Damage(
        `in the row at ${work.followsFetched ? `line ${lineAt(path, offset)}` : `byte ${offset}`}, ${error.message}`,
      );
    }
  },
};
