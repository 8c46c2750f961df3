// A Hive table's SerDe, or the data source of one of Spark's, as a format. What would be read wrongly is refused.
import type { HiveStorage, HiveTable } from "#lib/connectors/hive/registration.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import type { ReadFormat } from "#lib/formats/format.ts";
import { joinFormat } from "../../../files/inferred-format.ts";

const hive = "org.apache.hadoop.hive";
const lazySerde = `${hive}.serde2.lazy.LazySimpleSerDe`;

const classes = {
  parquet: {
    serde: `${hive}.ql.io.parquet.serde.ParquetHiveSerDe`,
    inputFormat: `${hive}.ql.io.parquet.MapredParquetInputFormat`,
    outputFormat: `${hive}.ql.io.parquet.MapredParquetOutputFormat`,
  },
  orc: {
    serde: `${hive}.ql.io.orc.OrcSerde`,
    inputFormat: `${hive}.ql.io.orc.OrcInputFormat`,
    outputFormat: `${hive}.ql.io.orc.OrcOutputFormat`,
  },
  text: {
    serde: lazySerde,
    inputFormat: "org.apache.hadoop.mapred.TextInputFormat",
    outputFormat: `${hive}.ql.io.HiveIgnoreKeyTextOutputFormat`,
  },
};

export const sparkProvider = "spark.sql.sources.provider";

/** The metastore has the columns, so a header is only a line to skip. */
const format = (using: string, more: Readonly<Record<string, unknown>> = {}): ReadFormat =>
  joinFormat(using, new Map("skipRows" in more ? [["header", "false"]] : []), more).format;

/** Hive takes a number for the byte of that value. */
function delimiter(written: string | undefined, usual: string): string {
  return written && /^\d{1,3}$/.test(written) && Number(written) < 128
    ? String.fromCharCode(Number(written))
    : (written?.[0] ?? usual);
}

function sparkFormat(provider: string, { serdeParameters }: HiveStorage): ReadFormat {
  const options = Object.fromEntries(
    Object.entries(serdeParameters).map(([name, value]) => [name.toLowerCase(), value]),
  );
  const { header, sep = options.delimiter ?? ",", nullvalue: nullText = "" } = options;
  const known = [
    "path",
    "serialization.format",
    "compression",
    "mergeschema",
    "header",
    "sep",
    "delimiter",
    "nullvalue",
    "inferschema",
    "escape",
  ];
  const odd = Object.keys(options).find((name) => !known.includes(name));
  if (provider === "parquet" || provider === "orc" || provider === "avro") return format(provider);
  if (provider !== "json" && provider !== "csv") throw notSupported(`a table of Spark's data source ${provider}`);
  if (odd) throw notSupported(`a table of Spark's with the option ${odd}`);
  // Spark's own way, a backslash inside quotes only, is none that Orrery reads.
  if (provider === "csv" && options.escape !== '"')
    throw notSupported(`a CSV table of Spark's without the option escape '"'`).hinting(
      "if its values hold no quote or backslash, query its folder",
    );
  const layout = {
    delimiter: sep,
    nullText,
    skipRows: Number(header?.toLowerCase() === "true"),
  };
  return format(provider, provider === "csv" ? layout : {});
}

/** `storage` is the table's own, or a partition's. */
export function formatOfHive({ type, parameters }: HiveTable, storage: HiveStorage): ReadFormat {
  const { inputFormat, serde } = storage;
  const given = { ...storage.serdeParameters, ...parameters };
  if (type.endsWith("VIEW")) throw notSupported("a view of Hive's");
  if (parameters.transactional?.toLowerCase() === "true") throw notSupported("a transactional table of Hive's");
  const handler = parameters.table_type ?? parameters.storage_handler;
  if (handler) throw notSupported(`a table that is kept by ${handler}`);
  const provider = parameters[sparkProvider]?.toLowerCase();
  if (provider && provider !== "hive") return sparkFormat(provider, storage);
  if (inputFormat === classes.parquet.inputFormat) return format("parquet");
  if (inputFormat === classes.orc.inputFormat) return format("orc");
  if (inputFormat.endsWith(".AvroContainerInputFormat")) return format("avro");
  const isText = inputFormat === classes.text.inputFormat;
  if (isText && /\.(?:hcatalog\.data|serde2)\.JsonSerDe$/.test(serde)) return format("json");
  const lines = {
    skipRows: Number(given["skip.header.line.count"] ?? 0),
    skipLastRows: Number(given["skip.footer.line.count"] ?? 0),
  };
  if (
    isText &&
    serde.endsWith(".OpenCSVSerde") &&
    [given.quoteChar, given.escapeChar].every((mark = '"') => mark === '"')
  )
    return format("csv", { ...lines, delimiter: given.separatorChar ?? "," });
  const [first, nullText] = [
    delimiter(given["field.delim"] ?? given["serialization.format"], "\x01"),
    given["serialization.null.format"] ?? "\\N",
  ];
  if (isText && serde === lazySerde)
    return format("text", {
      ...lines,
      delimiter: first,
      nullText,
      escape: given["escape.delim"],
      encoding: given["serialization.encoding"]?.toLowerCase(),
    });
  const delimiters = [
    first,
    delimiter(given["collection.delim"] ?? given["colelction.delim"], "\x02"),
    delimiter(given["mapkey.delim"], "\x03"),
  ];
  const kind = { SequenceFileInputFormat: "sequencefile", RCFileInputFormat: "rcfile" }[
    inputFormat.split(".").at(-1) ?? ""
  ];
  const rows = /\.(?:LazySimple|Columnar)SerDe$/.test(serde)
    ? "text"
    : /\.LazyBinary(?:Columnar)?SerDe$/.test(serde) && "binary";
  if (kind && rows && !given["escape.delim"])
    return format(kind, { serde: rows, usualSerde: rows, delimiters, nullText });
  throw notSupported(`a table with the SerDe ${serde} and the input format ${inputFormat}`);
}

export function storageInHive(own: ReadFormat): Omit<HiveStorage, "columns" | "location"> {
  if (own.kind === "parquet" || own.kind === "orc")
    return { ...classes[own.kind], serdeParameters: { "serialization.format": "1" }, buckets: -1 };
  if (
    own.kind !== "text" ||
    own.quoting ||
    own.header ||
    own.skipRows > 0 ||
    own.encoding ||
    own.escape ||
    /\d/.test(own.delimiter)
  )
    throw notSupported("this format in a Hive metastore").hinting("use parquet, orc, or text without a header");
  const serdeParameters = { "field.delim": own.delimiter, "serialization.null.format": own.nullText ?? "" };
  return { ...classes.text, serdeParameters, buckets: -1 };
}
