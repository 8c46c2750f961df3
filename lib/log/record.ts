// A record as every log stores it: a header line with its checksum and its predecessor's, then its body.
import { createHash } from "node:crypto";
import { storeDamaged, storeTooNew } from "../errors/codes/store.ts";
import type { LogEntry } from "./log.ts";

const formatVersion = 1;

/** The link of a log's first record. */
export const noRecord = "-";

export interface StoredRecord extends LogEntry {
  /** The checksum of the record before this record, or of the record that this snapshot stands for. */
  readonly link: string;
  readonly checksum: string;
}

export function checksumOf({ position, body }: LogEntry, link: string): string {
  return createHash("sha256").update(`${position} ${link}\n${body}`).digest("hex");
}

export function encodeRecord(entry: LogEntry, link: string): string {
  return `orrery-log ${formatVersion} ${entry.position} ${link} ${checksumOf(entry, link)}\n${entry.body}`;
}

export function decodeRecord(text: string, where: string): StoredRecord {
  const version = Number(/^orrery-log (\d+)\s/.exec(text)?.[1]);
  if (version > formatVersion) throw storeTooNew(where, version, formatVersion).hinting("upgrade Orrery");
  const [header = "", position, link = "", checksum] = /^orrery-log \d+ (\d+) (\S+) (\S+)\n/.exec(text) ?? [];
  const entry = { position: Number(position), body: text.slice(header.length) };
  if (checksum !== checksumOf(entry, link)) throw storeDamaged(where, "its checksum does not match");
  return { ...entry, link, checksum };
}

export function checkSuccession(record: StoredRecord, position: number, link: string, where: string): void {
  if (record.position !== position || record.link !== link) {
    throw storeDamaged(where, "it does not follow from the record before it");
  }
}
