// Hive's spelling of a partition as folders: `day=2027-01-03/shop=north`.
import type { Partition } from "./table.ts";

const nullName = "__HIVE_DEFAULT_PARTITION__";

function escaped(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Hive escapes them
  return text.replace(/[\x00-\x1f"#%'*/:=?\\\x7f{[\]^]/g, (character) => {
    return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  });
}

/** Hive escapes only ASCII. Other writers escape UTF-8's bytes too. */
function unescaped(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

/** Whether a folder's name would be read back as null. */
export function readsAsNull(value: string): boolean {
  return value === "" || value === nullName;
}

export function partitionPath(names: readonly string[], partition: Partition): string {
  // A leading dot would hide the folder.
  return names
    .map((name, at) => `${escaped(name).replace(/^\./, "%2E")}=${escaped(partition[at] ?? nullName)}`)
    .join("/");
}

export function parsePartitionStep(step: string): { name: string; value: string | null } | undefined {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(step) ?? [];
  return name ? { name: unescaped(name), value: readsAsNull(value) ? null : unescaped(value) } : undefined;
}
