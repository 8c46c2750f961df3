// Searches every file under a folder for a text, through each encoding in which Orrery stores bytes.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { constants, gunzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { uncompressSync } from "snappy";
import { bytesOfBlock, decodeBlocks } from "#lib/store/blocks.ts";
import { parseReplicaName } from "#lib/store/node-api.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";

const labelBytes = 1536;

/** What `work` yields before it meets bytes of another kind, a hole or a torn end. */
async function asFarAsItGoes(work) {
  const found = [];
  try {
    for await (const each of work()) found.push(each);
  } catch {
    // The caller first proves that the scan finds what is there.
  }
  return found;
}

async function extentIn(path, bytes) {
  const blocks = await asFarAsItGoes(() =>
    decodeBlocks(parseReplicaName(basename(path)).extent, [bytes.subarray(labelBytes)]),
  );
  return Buffer.concat(blocks.flatMap((block) => bytesOfBlock(block, 0, Infinity)));
}

/** A part of a structured stream has no footer, and a cached file may lack it. */
function* pagesIn(bytes) {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 4 };
  for (;;) {
    const { field_3: length } = deserializeTCompactProtocol(reader);
    if (!length) return;
    yield uncompressSync(bytes.subarray(reader.offset, reader.offset + length));
    reader.offset += length;
  }
}

/** Job records and traces, also in base 64 inside the metadata or inside each other. */
async function unzipped(bytes) {
  const inline = [...bytes.toString("latin1").matchAll(/H4sI[\w+/=]+/g)].map(([text]) => Buffer.from(text, "base64"));
  const members = bytes[0] === 0x1f && bytes[1] === 0x8b ? [bytes, ...inline] : inline;
  const found = [];
  for (const member of members)
    for (const each of await asFarAsItGoes(() => [gunzipSync(member, { finishFlush: constants.Z_SYNC_FLUSH })]))
      found.push(each, ...(await unzipped(each)));
  return found;
}

/** The paths, from the folder, of the files in which any of the texts can be read. */
export async function filesHolding(folder: string, texts: string[]): Promise<string[]> {
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const [kernel, scratch] = [await instance.connect(), temporaryFolder()];
  const tests = texts.map((text) => `contains(CAST(t AS VARCHAR), '${text}')`).join(" OR ");
  let copies = 0;
  const hasRow = async (bytes, sourceOf) => {
    const copy = join(scratch, `copy${copies++}`);
    writeFileSync(copy, bytes);
    const rows = await asFarAsItGoes(async function* () {
      yield* (await kernel.runAndReadAll(`SELECT 1 FROM ${await sourceOf(copy)} t WHERE ${tests} LIMIT 1`)).getRows();
    });
    rmSync(copy);
    return rows.length > 0;
  };
  const attach = async (copy) => {
    await kernel.run(`ATTACH '${copy}' AS ${basename(copy)} (TYPE duckdb, READ_ONLY)`);
    return `${basename(copy)}.decoded`;
  };
  const holds = async (path) => {
    const [stored] = await asFarAsItGoes(() => [readFileSync(path)]);
    if (!stored) return false;
    const bytes = stored.toString("latin1", 0, 13) === "orrery-extent" ? await extentIn(path, stored) : stored;
    const pages = bytes.toString("latin1", 0, 4) === "PAR1" ? await asFarAsItGoes(() => pagesIn(bytes)) : [];
    const forms = [stored, bytes, ...pages, ...(await unzipped(bytes))];
    if (forms.some((form) => texts.some((text) => form.includes(text)))) return true;
    if (bytes.toString("latin1", 8, 12) === "DUCK") return hasRow(bytes, attach);
    return bytes.subarray(-4).toString("latin1") === "PAR1" && hasRow(bytes, (copy) => `read_parquet('${copy}')`);
  };
  const found = [];
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && (await holds(path))) found.push(relative(folder, path));
  }
  kernel.closeSync();
  instance.closeSync();
  return found.sort();
}
