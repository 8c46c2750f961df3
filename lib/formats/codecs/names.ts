// What the codecs are called: in options, in the headers of Hadoop's files, and at the end of a file's name.
export const codecNames = ["none", "gzip", "deflate", "bzip2", "snappy", "zstd", "lz4", "lzo"] as const;
export type CodecName = (typeof codecNames)[number];

const hadoop = "org.apache.hadoop.io.compress";

/** The first of each list is the one that is written. */
export const codecSpellings: Record<CodecName, { readonly endings: string[]; readonly classes: string[] }> = {
  none: { endings: [], classes: [] },
  gzip: { endings: ["gz"], classes: [`${hadoop}.GzipCodec`] },
  deflate: { endings: ["deflate"], classes: [`${hadoop}.DefaultCodec`, `${hadoop}.DeflateCodec`] },
  bzip2: { endings: ["bz2"], classes: [`${hadoop}.BZip2Codec`] },
  snappy: { endings: ["snappy"], classes: [`${hadoop}.SnappyCodec`] },
  zstd: { endings: ["zst", "zstd"], classes: [`${hadoop}.ZStandardCodec`] },
  lz4: { endings: ["lz4"], classes: [`${hadoop}.Lz4Codec`] },
  lzo: {
    endings: ["lzo", "lzo_deflate"],
    classes: ["com.hadoop.compression.lzo.LzoCodec", "com.hadoop.compression.lzo.LzopCodec", `${hadoop}.LzoCodec`],
  },
};

const synonyms: Readonly<Record<string, CodecName>> = {
  uncompressed: "none",
  null: "none",
  zlib: "deflate",
  zstandard: "zstd",
};

export function codecNamed(text: string): CodecName | undefined {
  const folded = text.toLowerCase();
  if (Object.hasOwn(synonyms, folded)) return synonyms[folded];
  return codecNames.find((name) => name === folded || codecSpellings[name].classes.includes(text));
}

/** The codec around a whole file. */
export function codecOfPath(path: string): CodecName | undefined {
  const ending = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "";
  return codecNames.find((name) => codecSpellings[name].endings.includes(ending));
}
