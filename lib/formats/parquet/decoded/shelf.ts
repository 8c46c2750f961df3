// The folder of decoded copies. A copy's name tells what it holds, so processes share them with no index and no lock.
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { kernelVersion } from "../../../kernel/kernel.ts";
import { abandonedIn, ownedName } from "../../../volume/owner.ts";
import { type ColumnMask, covers, type Slab } from "./slabs.ts";

export interface Copy extends Slab {
  readonly path: string;
  readonly columns: ColumnMask;
}

const copyName = /^([\da-f]{40})-(\d+)-(\d+)-([\da-f]+)-[\da-f]+\.duckdb$/;
const draftPrefix = "draft-";

/** A copy that another version of the kernel made is never found, and so is swept. */
function digestOf(content: string): string {
  return createHash("sha1").update(`${kernelVersion()} ${content}`).digest("hex");
}

/** `content` names the bytes of a Parquet file that never changes. */
export class Shelf {
  private readonly removed = new Set<string>();
  private listed: { readonly changed: bigint | undefined; readonly copies: Map<string, Copy[]> } | undefined;

  constructor(
    private readonly folder: string,
    private readonly onRemoval?: (path: string) => void,
  ) {}

  copiesOf(content: string): readonly Copy[] {
    return this.list().get(digestOf(content)) ?? [];
  }

  newDraft(): string {
    mkdirSync(this.folder, { recursive: true });
    return join(this.folder, ownedName(draftPrefix));
  }

  /** It replaces the copies of the same rows that have no other columns. */
  add(draft: string, content: string, { from, to }: Slab, columns: ColumnMask): string {
    const lesser = this.copiesOf(content).filter((copy) => copy.from === from && covers(columns, copy.columns));
    for (const { path } of lesser) this.remove(path);
    // Kernels know open copies by their paths, so one that replaces a damaged copy must have another.
    const name = [digestOf(content), from, to, columns.toString(16), randomBytes(4).toString("hex")].join("-");
    const path = join(this.folder, `${name}.duckdb`);
    renameSync(draft, path);
    this.listed = undefined;
    return path;
  }

  /** In a folder that may only be read, this process at least stops finding it. */
  remove(path: string): void {
    this.listed = undefined;
    try {
      rmSync(path, { force: true });
    } catch {
      this.removed.add(path);
    }
    this.onRemoval?.(path);
  }

  /** `live` is asked after the listing, so that it knows the file of every copy that was listed. */
  async keepOnly(live: () => Promise<readonly string[]>): Promise<void> {
    for (const draft of abandonedIn(this.folder, draftPrefix)) this.remove(draft);
    const listed = this.list();
    if (listed.size === 0) return;
    const kept = new Set((await live()).map(digestOf));
    for (const [digest, copies] of listed) if (!kept.has(digest)) for (const { path } of copies) this.remove(path);
  }

  private list(): ReadonlyMap<string, Copy[]> {
    const changed = statSync(this.folder, { bigint: true, throwIfNoEntry: false })?.mtimeNs;
    if (this.listed && this.listed.changed === changed) return this.listed.copies;
    const copies = new Map<string, Copy[]>();
    for (const name of changed === undefined ? [] : readdirSync(this.folder)) {
      const [, digest, from, to, columns] = copyName.exec(name) ?? [];
      if (!digest || this.removed.has(join(this.folder, name))) continue;
      const copy = {
        path: join(this.folder, name),
        from: Number(from),
        to: Number(to),
        columns: BigInt(`0x${columns}`),
      };
      copies.set(digest, [...(copies.get(digest) ?? []), copy]);
    }
    this.listed = { changed, copies };
    return copies;
  }
}
