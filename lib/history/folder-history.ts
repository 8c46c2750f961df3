import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { notFound } from "../errors/codes/cluster.ts";
import { storeDamaged } from "../errors/codes/store.ts";
import { isAbsent } from "../errors/system.ts";
import { assembleRecord } from "./assemble.ts";
import { historyFolder, indexName, retentionMs, segmentsIn } from "./folder-layout.ts";
import { indexLineOfRecord } from "./folder-writer.ts";
import type { HistoryPage, HistoryQuery, JobRecord, StoredRecord } from "./record.ts";
import { type IndexLine, searchIndex } from "./search.ts";
import { jobRecordVersion } from "./version.ts";

/** Another process may prune a segment at any time. */
const unlessGone = (error: unknown): undefined => {
  if (!isAbsent(error)) throw error;
};

function parsed<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const isKept = ({ ended = Date.now() }: { readonly ended?: number | undefined }): boolean =>
  ended > Date.now() - (retentionMs() || Infinity);

/** The jobs that have run in a plain folder. It answers as `client.jobs` does, and creates nothing. */
export class FolderHistory {
  private readonly folder: string;
  private indexes = new Map<string, { readonly size: number; readonly lines: IndexLine[] }>();

  /** `running` gives the jobs that this process has under way. */
  constructor(
    private readonly root: string,
    private readonly running: () => StoredRecord[] = () => [],
  ) {
    this.folder = historyFolder(root);
  }

  async search(query: HistoryQuery = {}): Promise<HistoryPage> {
    // Asked first, so that a job which ends meanwhile is not missed.
    const live = this.running().map(indexLineOfRecord);
    const indexes: typeof this.indexes = new Map();
    for (const name of segmentsIn(this.folder)) {
      const path = join(this.folder, name, indexName);
      const [size, known] = [(await stat(path).catch(unlessGone))?.size ?? 0, this.indexes.get(name)];
      const text = known?.size === size ? undefined : ((await readFile(path, "utf8").catch(unlessGone)) ?? "");
      const lines = text?.split("\n").flatMap((line) => parsed<IndexLine & { version: number }>(line) ?? []);
      const usable = lines?.filter(({ version }) => version <= jobRecordVersion);
      indexes.set(name, { size, lines: usable ?? known?.lines ?? [] });
    }
    this.indexes = indexes;
    const ended = [...indexes.values()].flatMap(({ lines }) => lines).filter(({ entry }) => isKept(entry));
    return searchIndex(new Map([...live, ...ended].map((line) => [line.entry.id, line])).values(), query);
  }

  async record(id: string): Promise<JobRecord> {
    const live = this.running().find(({ job }) => job.id === id);
    if (live) return assembleRecord(live);
    for (const name of /^[\w-]{1,64}$/.test(id) ? segmentsIn(this.folder).reverse() : []) {
      const path = join(this.folder, name, `${id}.json`);
      const text = await readFile(path, "utf8").catch(unlessGone);
      if (text === undefined) continue;
      const stored = parsed<StoredRecord>(text);
      if (!stored) throw storeDamaged(path, "it is cut short");
      const record = assembleRecord(stored);
      if (isKept(record.job)) return record;
    }
    throw notFound(`job ${id} in the history of ${this.root}`);
  }
}
