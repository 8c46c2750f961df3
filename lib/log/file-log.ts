import { createHash } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cannotRead, cannotWrite, storeDamaged, storeTooNew } from "../errors/codes/store.ts";
import { OrreryError } from "../errors/error.ts";
import { isAbsent, reasonOf, systemCode } from "../errors/system.ts";
import { sync, writeSynced } from "../volume/durable.ts";
import { abandonedIn, ownedName } from "../volume/owner.ts";
import type { Log, LogEntry } from "./log.ts";

const formatVersion = 1;

interface Stored extends LogEntry {
  /** The checksum of the record before this record, or of the record that this snapshot stands for. */
  readonly link: string;
  readonly checksum: string;
}

const noRecord = "-";

function checksumOf({ position, body }: LogEntry, link: string): string {
  return createHash("sha256").update(`${position} ${link}\n${body}`).digest("hex");
}

function encode(entry: LogEntry, link: string): string {
  return `orrery-log ${formatVersion} ${entry.position} ${link} ${checksumOf(entry, link)}\n${entry.body}`;
}

function load(path: string): Stored | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw cannotRead(path, reasonOf(error));
  }
  const version = Number(/^orrery-log (\d+)\s/.exec(text)?.[1]);
  if (version > formatVersion) throw storeTooNew(path, version, formatVersion).hinting("upgrade Orrery");
  const [header = "", position, link = "", checksum] = /^orrery-log \d+ (\d+) (\S+) (\S+)\n/.exec(text) ?? [];
  const entry = { position: Number(position), body: text.slice(header.length) };
  if (checksum !== checksumOf(entry, link)) throw storeDamaged(path, "its checksum does not match");
  return { ...entry, link, checksum };
}

/**
 * A log in a folder, a file per record. A record is written aside and then linked to its number, which only one writer
 * can do. Records are never deleted: a free number would let a writer that had fallen behind commit into the past.
 */
export class FileLog implements Log {
  constructor(private readonly folder: string) {}

  async read(after: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    let link: string | undefined;
    for (let position = after + 1; ; position++) {
      const path = this.pathOf(position);
      // The later record is looked for first, so that one appended meanwhile is not taken for a gap.
      const hasSuccessor = existsSync(this.pathOf(position + 1));
      const record = load(path);
      if (!record) {
        if (hasSuccessor) throw storeDamaged(this.folder, `record ${position} is missing`);
        return entries;
      }
      link ??= this.checksumAt(after);
      if (record.position !== position || record.link !== link) {
        throw storeDamaged(path, "it does not follow from the record before it");
      }
      link = record.checksum;
      entries.push({ position, body: record.body });
    }
  }

  async append(entry: LogEntry): Promise<boolean> {
    const text = encode(entry, this.checksumAt(entry.position - 1));
    try {
      await this.publish(text, (draft) => linkSync(draft, this.pathOf(entry.position)));
    } catch (error) {
      if (systemCode(error) === "EEXIST" && existsSync(this.pathOf(entry.position))) return false;
      throw cannotWrite(this.folder, reasonOf(error));
    }
    await sync(this.folder);
    if (entry.position === 1) for (const parent of ["..", "../.."]) await sync(join(this.folder, parent));
    return true;
  }

  async loadSnapshot(): Promise<LogEntry | undefined> {
    let snapshot: Stored | undefined;
    try {
      snapshot = load(join(this.folder, "snapshot"));
    } catch (error) {
      // The records say all that it did.
      if (error instanceof OrreryError && error.code === storeDamaged.code) return undefined;
      throw error;
    }
    if (!snapshot || snapshot.link !== this.checksumAt(snapshot.position)) return undefined;
    return { position: snapshot.position, body: snapshot.body };
  }

  async saveSnapshot(entry: LogEntry): Promise<void> {
    const text = encode(entry, this.checksumAt(entry.position));
    await this.publish(text, (draft) => renameSync(draft, join(this.folder, "snapshot")));
  }

  private async publish(text: string, name: (draft: string) => void): Promise<void> {
    const drafts = join(this.folder, "drafts");
    mkdirSync(drafts, { recursive: true });
    for (const path of abandonedIn(drafts)) rmSync(path, { force: true });
    const draft = join(drafts, ownedName());
    try {
      await writeSynced(draft, text);
      name(draft);
    } finally {
      rmSync(draft, { force: true });
    }
  }

  private checksumAt(position: number): string {
    if (position === 0) return noRecord;
    const record = load(this.pathOf(position));
    if (!record) throw storeDamaged(this.folder, `record ${position} is missing`);
    return record.checksum;
  }

  private pathOf(position: number): string {
    return join(this.folder, String(position).padStart(12, "0"));
  }
}
