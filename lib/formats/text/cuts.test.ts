import fc from "fast-check";
import { expect, test } from "vitest";
import { types } from "../../types/data-type.ts";
import type { TextReadFormat } from "../format.ts";
import { field, scanOf, useFolder } from "../testing/folder.ts";
import { kernelBufferBytes } from "./values.ts";

const folder = useFolder();
const scale = Number(process.env.FUZZ_SCALE ?? 1);
const seed = Number(process.env.FUZZ_SEED ?? 20270103);

/** Reads a character at a time, and shares nothing with the reader. Gives the rows, or the first bad row's line. */
function oracle(whole: string, format: TextReadFormat, width: number) {
  const text = whole.replace(/^\ufeff/, "");
  const breaks = format.rowDelimiter ? [format.rowDelimiter] : ["\r\n", "\r", "\n"];
  const rows = [];
  let at = 0;
  const take = (...options: string[]) => {
    const found = options.find((option) => text.startsWith(option, at));
    at += found?.length ?? 0;
    return found;
  };
  const sees = (...options: string[]) => at === text.length || options.some((option) => text.startsWith(option, at));
  const character = () => {
    if (!format.escape || !take(format.escape)) return text[at++];
    const escaped = take(format.escape, format.delimiter, ...breaks, "n", "r");
    return { n: "\n", r: "\r" }[escaped] ?? escaped ?? format.escape;
  };
  const padded = format.padded && format.delimiter !== " ";
  const skipPadding = () => {
    while (padded && take(" "));
  };
  while (at < text.length) {
    const start = at;
    const lineEnd = format.rowDelimiter === "\r\n" ? "\n" : (format.rowDelimiter ?? /\r\n|\r|\n/);
    const failed = () => ({ line: text.slice(0, start).split(lineEnd).length });
    const row = [];
    do {
      skipPadding();
      const from = at;
      let value = "";
      if (format.quoting && take('"')) {
        for (;;) {
          if (at === text.length) return failed();
          if (take('""')) value += '"';
          else if (take('"')) break;
          else value += character();
        }
        skipPadding();
        if (!sees(format.delimiter, ...breaks)) return failed();
        row.push(value);
      } else {
        while (!sees(format.delimiter, ...breaks)) value += character();
        const trimmed = (cell) => (padded ? cell.replace(/ +$/, "") : cell);
        row.push(trimmed(text.slice(from, at)) === format.nullText ? null : trimmed(value));
      }
    } while (take(format.delimiter));
    const blank =
      at === start || (padded && [...text.slice(start, at)].every((each) => each === " " || each === format.delimiter));
    take(...breaks);
    if (blank && width > 1) continue;
    if (row.length === width) rows.push(row);
    else if (!format.silent) return failed();
  }
  return { rows };
}

const rarely = (usual, ...others) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...others) });

const formats = fc.record({
  kind: fc.constant("text"),
  spelling: fc.constant("sql"),
  delimiter: rarely(",", "\t", "§", " "),
  rowDelimiter: rarely(undefined, "\n", "\r\n", "\r", "¶"),
  quoting: rarely(true, false),
  escape: rarely(undefined, "~"),
  nullText: fc.constantFrom(undefined, "", "", "n"),
  skipRows: rarely(0, 1, 2),
  padded: rarely(false, true),
  silent: rarely(false, true),
});

/** Mostly well-formed files, full of what makes a cut hard, and now and then damaged at one place. */
const cases = fc.tuple(formats, fc.integer({ min: 1, max: 3 })).chain(([format, width]) => {
  const tame = ["a", "n", "é", "😀", " ", "\ufeff", "#", "~", "\\"];
  const wild = [format.delimiter, "\n", "\r", "\r\n", '"', format.rowDelimiter ?? "\n"];
  const textOf = (units) => fc.array(fc.constantFrom(...units), { maxLength: 3 }).map((parts) => parts.join(""));
  const bare = textOf(tame.filter((unit) => unit !== format.delimiter));
  const quoted = textOf([...tame, ...wild, ...wild]).map((value) => `"${value.replaceAll('"', '""')}"`);
  const cell = fc.oneof(
    { weight: 8, arbitrary: bare },
    { weight: format.quoting ? 8 : 0, arbitrary: quoted },
    { weight: 1, arbitrary: fc.constantFrom('a"', ' "a"', 'a""a', 'a "') },
  );
  const line = fc.array(cell, { minLength: width, maxLength: width }).map((cells) => cells.join(format.delimiter));
  const ends = format.rowDelimiter ? [[format.rowDelimiter]] : [["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]];
  const body = fc.constantFrom(...ends).chain((kinds) =>
    fc.record({
      mark: rarely("", "\ufeff"),
      end: fc.constant(kinds[0]),
      rows: fc.array(fc.tuple(fc.oneof(...Array(7).fill(line), fc.constant("")), fc.constantFrom(...kinds)), {
        maxLength: 7,
      }),
      unended: fc.boolean(),
      damage: rarely("", ...wild),
      place: fc.nat(),
    }),
  );
  return body.map(({ mark, end, rows, unended, damage, place }) => {
    const characters = [
      ...rows
        .flat()
        .slice(0, unended ? -1 : undefined)
        .join(""),
    ];
    characters.splice(place % (characters.length + 1), 0, damage);
    // A title that ends in CR would swallow an LF that begins the data.
    const data = characters.join("").replace(format.skipRows > 0 && end === "\r" ? /^\n+/ : /^$/, "");
    return { format, width, data, text: mark + `title${end}`.repeat(format.skipRows) + data };
  });
});

let fileCount = 0;

async function check({ format, width, data, text }, cutsOf: (size: number) => number[][]) {
  const expected = oracle(format.skipRows > 0 ? `\ufeff${data}` : text, format, width);
  const file = await folder.put(`/cuts/${fileCount++}.txt`, text);
  const fields = Array.from({ length: width }, (_, index) => field(`f${index}`, types.text));
  const scan = scanOf(format, fields, [file]);
  const errors = new Set<string>();
  for (const cuts of cutsOf(file.size)) {
    const edges = [0, ...cuts, file.size];
    const splits = edges.slice(1).map((end, index) => ({ file, start: edges[index], end }));
    const reading = folder.readSplits(scan, splits);
    if (expected.rows) expect(await reading, `cut at ${cuts}`).toEqual(expected.rows);
    else errors.add(await folder.failure(reading));
  }
  if (expected.rows) return;
  expect([...errors]).toEqual([expect.stringContaining(`.txt, line ${expected.line + format.skipRows}:`)]);
}

test("a whole file gives the oracle's rows or error", async () => {
  await fc.assert(
    fc.asyncProperty(cases, (example) => check(example, () => [[]])),
    { seed, numRuns: 600 * scale },
  );
});

test("a file gives the same rows or error at every cut, and cut at every byte at once", async () => {
  const everyCut = (size: number) => {
    const offsets = Array.from({ length: Math.max(size - 1, 0) }, (_, index) => index + 1);
    return [[], ...offsets.map((offset) => [offset]), offsets];
  };
  await fc.assert(
    fc.asyncProperty(cases, (example) => check(example, everyCut)),
    { seed: seed + 1, numRuns: 50 * scale },
  );
});

const plain = { kind: "text", spelling: "sql", delimiter: ",", quoting: true, skipRows: 0 };

test.each([
  ["every line reads two ways", '"\n"\n'.repeat(3000), 1],
  ["a quoted field holds many good rows", `a,"${"b,c\n".repeat(20_000)}"\nd,e\n`, 2],
  ["rows and CRLFs straddle blocks", '"é\r\n",😀a\r\nb,""""\r\n'.repeat(30_000), 2],
  ["rows are near the limit", `${"x".repeat(4_000_000)},"${"\n".repeat(9)}"\r\n`.repeat(2), 2],
])("cuts are exact where %s", async (_, text, width) => {
  const sevenths = (size: number) => [[], [1, 2, 3, 4, 5, 6].map((part) => Math.floor((size * part) / 7))];
  await check({ format: plain, width, data: text, text }, sevenths);
});

// Left to itself, the kernel misreads each of these where its first buffer ends.
test.each([
  ["blank lines", "\r", 2, ",\r\r"],
  ["blank lines", "\r\n", 2, "a,b\r\n\r\n"],
  ["a lone column's empty rows", "\r\n", 1, "a\r\n\r\n\r\n"],
  ["stray quotes", "\n", 2, 'a",b"\n",",""\n'],
  ["quoted line breaks", "\n", 2, '"\n",""",\n"\n'],
])("%s ending in %j are right at the kernel's own cuts", async (_, end, width, unit) => {
  const filler = (bytes: number) => "x".repeat(bytes - end.length - width + 1) + ",".repeat(width - 1) + end;
  const fields = Array.from({ length: width }, (_, index) => field(`f${index}`, types.text));
  const [fillers, tail] = [kernelBufferBytes / 2 ** 16, unit.repeat(60)];
  const expected = oracle(tail, plain, width).rows;
  for (let shift = 0; shift < Math.min(unit.length, 7); shift++) {
    const file = await folder.put(
      "/edges.txt",
      filler(2 ** 16).repeat(fillers - 1) + filler(2 ** 16 - 60 - shift) + tail,
    );
    const rows = await folder.read(scanOf(plain, fields, [file]));
    expect(rows.slice(fillers), `shifted by ${shift}`).toEqual(expected);
  }
});
