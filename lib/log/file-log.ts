import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { cannotRead, cannotWrite, storeDamaged } from "../errors/codes/store.ts";
import { OrreryError } from "../errors/error.ts";
import { isAbsent, reasonOf, systemCode } from "../errors/system.ts";
import { sync, writeSynced } from "../volume/durable.ts";
import { abandonedIn, ownedName } from "../volume/owner.ts";
import type { Ballast } from "./ballast.ts";
import type { LogEntry, SnapshotLog, TrimmedLog } from "./log.ts";
import { checkSuccession, decodeRecord, encodeRecord, noRecord, type StoredRecord } from "./record.ts";

/** Shows that the first record has been dropped, and is not still to come. */
const trimmedMark = "trimmed";

function unlessExisting(error: unknown): void {
  if (systemCode(error) !== "EEXIST") throw error;
}

function load(path: string): StoredRecord | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw cannotRead(path, reasonOf(error));
  }
  return decodeRecord(text, path);
}

/**
 * A log in a folder, a file per record. A record is written aside and then linked to its number, which only one writer
 * can do. A trim frees numbers, so a writer that had fallen behind learns from the missing predecessor that it lost.
 */
export class FileLog implements SnapshotLog, TrimmedLog {
  readonly readsAreCurrent = true;

  constructor(
    private readonly folder: string,
    private readonly ballast?: Ballast,
  ) {}

  async read(after: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    let link: string | undefined;
    this.checkPresent(after);
    for (let position = after + 1; ; position++) {
      const path = this.pathOf(position);
      // The later record is looked for first, so that one appended meanwhile is not taken for a gap.
      const hasSuccessor = existsSync(this.pathOf(position + 1));
      const record = load(path);
      if (!record) {
        if (hasSuccessor) throw storeDamaged(this.folder, `record ${position} is missing`);
        this.checkPresent(position - 1);
        return entries;
      }
      link ??= this.checksumAt(after);
      checkSuccession(record, position, link, path);
      link = record.checksum;
      entries.push({ position, body: record.body });
    }
  }

  async append(entry: LogEntry): Promise<boolean> {
    this.checkPresent(entry.position - 1);
    const text = encodeRecord(entry, this.checksumAt(entry.position - 1));
    try {
      this.ballast?.keep();
      await this.publish(text, (draft) => linkSync(draft, this.pathOf(entry.position)));
    } catch (error) {
      if (systemCode(error) === "EEXIST" && existsSync(this.pathOf(entry.position))) return false;
      if (systemCode(error) === "ENOSPC" && this.ballast?.release()) return this.append(entry);
      throw cannotWrite(this.folder, reasonOf(error));
    }
    await sync(this.folder);
    this.checkPresent(entry.position - 1);
    if (entry.position === 1) for (const parent of ["..", "../.."]) await sync(join(this.folder, parent));
    return true;
  }

  async loadSnapshot(): Promise<LogEntry | undefined> {
    let snapshot: StoredRecord | undefined;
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
    const text = encodeRecord(entry, this.checksumAt(entry.position));
    await this.publish(text, (draft) => renameSync(draft, join(this.folder, "snapshot")));
  }

  async start(): Promise<number | undefined> {
    const positions = this.positions();
    const first = positions.findLast((position, index) => positions[index - 1] !== position - 1);
    return first === 1 || (first === undefined && existsSync(this.folder)) ? 0 : first;
  }

  async create(): Promise<void> {
    mkdirSync(this.folder, { recursive: true });
  }

  async trim(position: number): Promise<void> {
    if (position > 1) await writeSynced(join(this.folder, trimmedMark), "").catch(unlessExisting);
    // In order, so that a record is gone only if its predecessor is.
    for (const early of this.positions()) if (early < position) await rm(this.pathOf(early), { force: true });
  }

  async restart(position: number): Promise<void> {
    await this.publish(encodeRecord({ position, body: "" }, noRecord), (draft) =>
      linkSync(draft, this.pathOf(position)),
    );
    await sync(this.folder);
    await this.trim(position);
  }

  async close(): Promise<void> {}

  private positions(): number[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names.flatMap((name) => (/^\d+$/.test(name) ? Number(name) : [])).sort((a, b) => a - b);
  }

  private checkPresent(position: number): void {
    const isThere = position === 0 ? !existsSync(join(this.folder, trimmedMark)) : existsSync(this.pathOf(position));
    if (!isThere) throw storeDamaged(this.folder, `record ${Math.max(position, 1)} is missing`);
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
