// The columns, layout and partitions of structured streams.
import { present } from "#lib/errors/assert.ts";
import { schemaMismatch } from "#lib/errors/codes/data.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { loadFooters } from "#lib/formats/parquet/footers.ts";
import { readDescription } from "#lib/formats/structured/description.ts";
import type { Clustering } from "#lib/plan/clustering.ts";
import type { FileScan, ScanFile } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { hashVersion } from "#lib/types/partition-keys.ts";

export interface Streams {
  /** As the script that wrote them named them. The kernel stores names that differ only in case under others. */
  readonly names: readonly string[];
  readonly source: Omit<FileScan, "columns">;
  /** What all of them share, and this version of Orrery can compute. */
  readonly clustering: Clustering;
}

export function isStreamPath(path: string): boolean {
  return /\.ss$/i.test(path);
}

const spell = (fields: readonly Field[]): string =>
  fields.map(({ name, type }) => `${name} ${typeName(type)}`).join(", ");

/** There is at least one file. */
export async function describeStreams(
  workspace: Workspace,
  found: readonly ScanFile[],
  signal: AbortSignal | undefined,
): Promise<Streams> {
  const footers = await loadFooters(workspace, found, signal);
  const streams = found.map((file, index) => {
    const name = workspace.volume.describe(file.path);
    return { file, name, ...readDescription(present(footers[index]), name) };
  });
  const first = present(streams[0]);
  const other = streams.find(({ fields }) => spell(fields) !== spell(first.fields));
  if (other) {
    const problem = `its columns are (${spell(other.fields)}), but those of ${first.name} are (${spell(first.fields)})`;
    throw schemaMismatch(other.name, problem).hinting("read them apart, and put them together with UNION ALL");
  }
  const shared = <Key extends keyof Clustering>(key: Key): Clustering[Key] | undefined => {
    const spellings = new Set(streams.map(({ clustering }) => JSON.stringify(clustering[key])));
    return spellings.size === 1 ? first.clustering[key] : undefined;
  };
  const partitioning = shared("partitioning");
  const { columns } = present(footers[0]);
  return {
    names: first.fields.map(({ name }) => name),
    source: {
      format: { kind: "parquet", internal: true },
      fields: first.fields.map((field, index) => ({ ...field, name: present(columns[index]).name })),
      virtualFields: [],
      files: streams.map(({ file, sections }) => ({ ...file, sections })),
    },
    clustering: {
      partitioning: partitioning?.hashVersion === hashVersion ? partitioning : undefined,
      sortedBy: shared("sortedBy") ?? [],
    },
  };
}
