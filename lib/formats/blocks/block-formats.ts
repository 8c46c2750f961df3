import { present } from "../../errors/assert.ts";
import type { Field } from "../../types/data-type.ts";
import type { DecodedFormat } from "../format.ts";
import type { Appender, BlockFormat } from "./block-format.ts";

const loaders: Record<DecodedFormat["kind"], () => Promise<BlockFormat>> = {
  json: async () => (await import("../json/json.ts")).json,
  orc: async () => (await import("../orc/orc.ts")).orc,
  avro: async () => (await import("../avro/avro.ts")).avro,
  sequencefile: async () => (await import("../hive/sequence-file.ts")).sequenceFile,
  rcfile: async () => (await import("../hive/rc-file.ts")).rcFile,
};

export function loadBlockFormat(kind: DecodedFormat["kind"]): Promise<BlockFormat> {
  return loaders[kind]();
}

export async function loadAppender(format: DecodedFormat, fields: readonly Field[]): Promise<Appender> {
  return present((await loadBlockFormat(format.kind)).appender)(format, fields);
}
