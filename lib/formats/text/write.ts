import { createReadStream, createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { cancelled } from "../../errors/codes/evaluation.ts";
import { quoteName, quoteText } from "../../kernel/sql.ts";
import { printText } from "../../types/print-text.ts";
import { sessionZone } from "../../types/zones.ts";
import type { CodecName } from "../codecs/names.ts";
import { compressFile } from "../codecs/whole-files.ts";
import type { FileIo } from "../file-io.ts";
import type { TextWriteFormat, WriteFormat } from "../format.ts";
import type { Rows } from "../write.ts";
import { fromUtf8 } from "./encodings.ts";
import { headerLine, rowDelimiterOf, rowLine } from "./lines.ts";

interface LineOptions {
  readonly header?: string | undefined;
  readonly rowDelimiter?: string;
  readonly encoding?: string | undefined;
  readonly codec?: CodecName | undefined;
}

/** Writes the text that `lineSql` gives for each row as it is. */
export async function writeLines(
  { part, copy }: Rows,
  lineSql: string,
  options: LineOptions,
  io: FileIo,
): Promise<number> {
  const { header, rowDelimiter = "\n", encoding = "utf-8", codec = "none" } = options;
  const encoded = codec === "none" ? part.localPath : io.temporaryPath();
  const plain = encoding === "utf-8" ? encoded : io.temporaryPath();
  // The header is the column's name.
  const rows = await copy(
    `${lineSql} AS ${quoteName(header ?? "line")}`,
    plain,
    `FORMAT csv, QUOTE '', ESCAPE '', NEW_LINE ${quoteText(rowDelimiter)}, HEADER ${header !== undefined}, COMPRESSION 'none'`,
  );
  if (plain !== encoded) {
    const steps = [createReadStream(plain, { highWaterMark: 2 ** 20 }), fromUtf8(encoding), createWriteStream(encoded)];
    await pipeline(steps, { signal: io.signal }).catch((error: unknown) => {
      throw io.signal?.aborted ? cancelled() : error;
    });
    await rm(plain);
  }
  if (codec !== "none") {
    await compressFile(codec, encoded, part.localPath, io);
    await rm(encoded);
  }
  return rows;
}

export function writeText(rows: Rows, format: TextWriteFormat, io: FileIo): Promise<number> {
  const names = format.headerNames ?? rows.values.map(({ name }) => name);
  const header = format.header && rows.part.header ? headerLine(names, format) : undefined;
  return writeLines(
    rows,
    rowLine(rows.values, format),
    { ...format, header, rowDelimiter: rowDelimiterOf(format) },
    io,
  );
}

export function writeResult(
  rows: Rows,
  { timeZone = "UTC", styles }: Extract<WriteFormat, { kind: "result" }>,
  io: FileIo,
): Promise<number> {
  const texts = rows.values.map(({ sql, type }) =>
    printText(sql, type, "sql", { ...styles, zone: sessionZone(timeZone) }),
  );
  return writeLines(rows, `CAST(to_json([${texts.join(", ")}]) AS VARCHAR)`, {}, io);
}
