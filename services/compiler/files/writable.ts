// What can be written in each format.
import { randomBytes } from "node:crypto";
import { badOption, duplicateName, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { schemaOf } from "#lib/formats/avro/schema.ts";
import { hiveType, withLeaves } from "#lib/formats/blocks/values.ts";
import { type CodecName, codecOfPath, codecSpellings } from "#lib/formats/codecs/names.ts";
import type { DecodedFormat, ReadFormat, WriteFormat } from "#lib/formats/format.ts";
import type { Field } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { fitsParquet } from "#lib/types/stored.ts";
import { type FormatName, namedFormats } from "./table-formats.ts";

export function checkCodec(name: FormatName, codec: CodecName | undefined): void {
  const codecs: readonly CodecName[] = namedFormats[name].codecs;
  if (codec && !codecs.includes(codec))
    throw notSupported(`writing ${name} with ${codec}`).hinting(`use one of ${codecs.join(", ")}`);
}

/** Text is read by the codec of its ending, so the two must agree. */
export function withCodecOfPath<Format extends { kind: string; codec?: CodecName | undefined }>(
  format: Format,
  path: string,
): Format {
  const [codec, { codec: asked = codec ?? "none" }] = [codecOfPath(path), format];
  if (format.kind !== "text" && format.kind !== "json") {
    const { member } = namedFormats[format.kind as FormatName];
    if (codec)
      throw notSupported(`${codec} around ${member}`).hinting(
        `${member} is compressed inside: use the option compression`,
      );
    return format;
  }
  const isOneFile = /\.\w+$/.test(path);
  if (asked === (codec ?? "none") || !isOneFile) return codec ? { ...format, codec } : format;
  const [ending] = codecSpellings[asked].endings;
  throw badOption(`the name of ${path} does not fit the compression ${asked}`).hinting(
    ending && `end it in .${ending}`,
  );
}

export function writable(
  format: DecodedFormat | Extract<ReadFormat, { kind: "parquet" }>,
  fields: readonly Field[],
): WriteFormat {
  const { member } = namedFormats[format.kind];
  checkCodec(format.kind, format.codec);
  const names = new Set<string>();
  for (const { name, type } of fields) {
    if (names.has(name.toLowerCase()))
      throw duplicateName("column", name).hinting(`the columns of a ${member} file must differ by more than case`);
    names.add(name.toLowerCase());
    if (format.kind === "parquet" && !fitsParquet(type)) {
      throw typeMismatch(`Parquet cannot hold "${name}", of type ${typeName(type)}, exactly`).hinting(
        "write the interval as a number or as text",
      );
    }
  }
  if (format.kind === "avro") schemaOf(withLeaves({ kind: "record", fields }, hiveType));
  const hasMarkers = format.kind === "avro" || format.kind === "sequencefile" || format.kind === "rcfile";
  return hasMarkers ? { ...format, sync: randomBytes(16).toString("hex") } : format;
}
