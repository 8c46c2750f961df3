// The formats that scripts can name, and the options of those that are not text.
import { badOption, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { shown } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { type CodecName, codecNamed, codecOfPath } from "#lib/formats/codecs/names.ts";
import type { DecodedFormat, HiveFormat, ReadFormat } from "#lib/formats/format.ts";
import { Options, type OptionValues, unescaped } from "./option-values.ts";

interface NamedFormat {
  /** As in Extractors.Orc. */
  readonly member: string;
  /** The first is the one that is written. */
  readonly endings: readonly string[];
  /** Those that it can be written with. */
  readonly codecs: readonly CodecName[];
}

const hadoopCodecs = ["none", "gzip", "deflate", "bzip2", "snappy", "zstd", "lz4"] as const;

export const namedFormats = {
  parquet: { member: "Parquet", endings: ["parquet", "parq", "pq"], codecs: ["none", "gzip", "snappy", "zstd", "lz4"] },
  csv: { member: "Csv", endings: ["csv"], codecs: hadoopCodecs },
  tsv: { member: "Tsv", endings: ["tsv", "tab"], codecs: hadoopCodecs },
  text: { member: "Text", endings: ["tbl"], codecs: hadoopCodecs },
  json: { member: "Json", endings: ["json", "jsonl", "ndjson"], codecs: hadoopCodecs },
  orc: { member: "Orc", endings: ["orc"], codecs: ["none", "deflate", "snappy", "zstd", "lz4"] },
  sequencefile: { member: "SequenceFile", endings: ["seq", "sequencefile"], codecs: hadoopCodecs },
  rcfile: { member: "RcFile", endings: ["rc", "rcfile"], codecs: hadoopCodecs },
  avro: { member: "Avro", endings: ["avro"], codecs: ["none", "deflate", "bzip2", "snappy", "zstd"] },
} as const satisfies Record<string, NamedFormat>;

export type FormatName = keyof typeof namedFormats;
export const formatNames = Object.keys(namedFormats) as FormatName[];

export const isTextName = (name: FormatName): name is "csv" | "tsv" | "text" => /^(?:csv|tsv|text)$/.test(name);

export function formatNamed(using: string): FormatName {
  const folded = using.toLowerCase();
  const name =
    folded === "textfile"
      ? "text"
      : /^(?:jsonl|ndjson|jsonfile)$/.test(folded)
        ? "json"
        : formatNames.find((each) => each === folded);
  if (name) return name;
  throw unknownName("format", folded).hinting(didYouMean(folded, formatNames) ?? `use ${formatNames.join(", ")}`);
}

/** By the ending before that of any codec. */
export function formatOfPath(path: string): FormatName | undefined {
  const ending =
    path
      .toLowerCase()
      .split(".")
      .at(codecOfPath(path) ? -2 : -1) ?? "";
  return formatNames.find((name) => (namedFormats[name].endings as readonly string[]).includes(ending));
}

/** Tajo's, Hive's and SCOPE's names for each option. */
const optionNames = {
  codec: ["compression", "compression.codec"],
  orcCodec: ["orc.compression.kind", "orc.compress"],
  stripeBytes: ["orc.stripe.size"],
  chunkBytes: ["orc.buffer.size", "orc.compress.size"],
  groupRows: ["orc.rowindex.stride", "orc.row.index.stride"],
  serde: ["serde", "sequencefile.serde", "rcfile.serde"],
  nullText: ["null", "nullEscape", "sequencefile.null", "rcfile.null", "text.null", "serialization.null.format"],
  delimiter: ["delimiter", "sequencefile.delimiter", "text.delimiter", "field.delim"],
  items: ["collection.delim"],
  keys: ["mapkey.delim"],
  unit: ["compression.type", "compressionType"],
} as const;

const ownOptions: Record<Exclude<FormatName, "csv" | "tsv" | "text">, readonly string[]> = {
  parquet: ["parquet.compression"],
  json: [],
  orc: [...optionNames.orcCodec, ...optionNames.stripeBytes, ...optionNames.chunkBytes, ...optionNames.groupRows],
  avro: ["avro.codec", "avro.output.codec", "avro.schema.literal"],
  sequencefile: (["serde", "nullText", "delimiter", "items", "keys", "unit"] as const).flatMap(
    (name) => optionNames[name],
  ),
  rcfile: (["serde", "nullText", "items", "keys"] as const).flatMap((name) => optionNames[name]),
};

export const codecOptions: readonly string[] = optionNames.codec;

export function codecIn(options: Options, names: readonly string[] = codecOptions): CodecName | undefined {
  const text = options.text(options.among(names));
  const codec = text === undefined ? undefined : codecNamed(text);
  if (codec || text === undefined) return codec;
  throw notSupported(`the codec ${shown(text)}`).hinting(`use one of ${hadoopCodecs.join(", ")}`);
}

function sizeIn(options: Options, names: readonly string[], least: number, most: number): number | undefined {
  const name = options.among(names);
  const size = options.count(name);
  if (size === undefined || (size >= least && size <= most)) return size;
  throw badOption(`the option ${name} must be from ${least} to ${most}`);
}

function hiveRows(kind: HiveFormat["kind"], options: Options): Pick<HiveFormat, "serde" | "delimiters" | "nullText"> {
  const [serdeName, choices] = [
    options.among(optionNames.serde),
    kind === "rcfile" ? "text or binary" : "text, binary or pairs",
  ];
  const shape = new RegExp(
    `^(?:${choices.split(/, | or /).join("|")}|[\\w.]*(?:(?:Text|Binary)SerializerDeserializer|(?:LazySimple|LazyBinary|Columnar)SerDe))$`,
    "i",
  );
  const serde = options.checked(serdeName, shape, choices, (text) =>
    /binary/i.test(text) ? "binary" : /^pairs$/i.test(text) ? "pairs" : "text",
  );
  const delimiters = (["delimiter", "items", "keys"] as const).map(
    (role, level) =>
      options.checked(options.among(optionNames[role]), /^\p{ASCII}$/u, "one ASCII character", String) ??
      String.fromCharCode(level + 1),
  );
  const nullText = options.text(options.among(optionNames.nullText))?.replace(/^\\\\N$/, "\\N") ?? "\\N";
  if (new Set(delimiters).size < 3 || delimiters.some((delimiter) => nullText.includes(delimiter)))
    throw badOption("the delimiters and the text for null must differ");
  return { serde, delimiters, nullText };
}

/** `owner` is how messages name what has the options. */
export function formatWith(
  kind: keyof typeof ownOptions,
  values: OptionValues,
  owner = `the format ${kind}`,
): DecodedFormat | Extract<ReadFormat, { kind: "parquet" }> {
  const known = [...codecOptions, ...ownOptions[kind]].filter(
    (name) => !/^(?:rcfile|sequencefile)\./.test(name) || name.startsWith(kind),
  );
  const options = new Options(
    owner,
    new Map([...values].map(([name, value]) => [name, value && unescaped(value)])),
    known,
  );
  const codec = codecIn(options, [
    ...codecOptions,
    ...optionNames.orcCodec,
    "parquet.compression",
    "avro.codec",
    "avro.output.codec",
  ]);
  switch (kind) {
    case "parquet":
      return { kind, internal: false, ...(codec && { codec }) };
    case "json":
    case "avro":
      return { kind, codec };
    case "orc":
      return {
        ...{ kind, codec, stripeBytes: sizeIn(options, optionNames.stripeBytes, 1024, 2 ** 28) },
        chunkBytes: sizeIn(options, optionNames.chunkBytes, 256, 2 ** 22),
        groupRows: sizeIn(options, optionNames.groupRows, 1000, 10_000_000),
      };
    case "rcfile":
      return { kind, codec, ...hiveRows(kind, options) };
    case "sequencefile": {
      const unit = options.checked(
        options.among(optionNames.unit),
        /^(?:none|record|block)$/i,
        "none, record or block",
        (text) => text.toLowerCase(),
      );
      const chosen = unit === "none" ? "none" : (codec ?? (unit ? "deflate" : undefined));
      return { kind, codec: chosen, compressesRecords: unit === "record", ...hiveRows(kind, options) };
    }
  }
}
