// A plain folder's connections, in a file of its own.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { type Connection, connectionSchema, problemAmong } from "#lib/connectors/connection.ts";
import { Connectors } from "#lib/connectors/connectors.ts";
import { opened, secretFiles } from "#lib/connectors/secrets.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { cannotRead, storeTooNew } from "#lib/errors/codes/store.ts";
import { isAbsent } from "#lib/errors/system.ts";
import { ownedName } from "#lib/volume/owner.ts";
import { storeFolderName } from "#lib/volume/path.ts";

const formatVersion = 1;

const fileIn = (root: string): string => join(root, storeFolderName, "connections.json");

export function readConnections(root: string): Connection[] {
  let stored: { version: number; connections: unknown };
  try {
    stored = JSON.parse(readFileSync(fileIn(root), "utf8").trim());
  } catch (error) {
    if (isAbsent(error)) return [];
    throw cannotRead(fileIn(root), (error as Error).message);
  }
  if (stored.version > formatVersion) throw storeTooNew(fileIn(root), stored.version, formatVersion);
  const { data, error } = z.array(connectionSchema).safeParse(stored.connections);
  const problem = data ? problemAmong(data) : `connections.${error.issues[0]?.path.join(".")} is not as expected`;
  if (!data || problem) throw cannotRead(fileIn(root), problem ?? "");
  return data;
}

export function writeConnections(root: string, connections: readonly Connection[]): void {
  const problem = problemAmong(connections);
  if (problem) throw badUsage(problem);
  const file = fileIn(root);
  const aside = join(dirname(file), ownedName("connections-"));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(aside, `${JSON.stringify({ version: formatVersion, connections }, null, 2)}\n`, { flush: true });
  renameSync(aside, file);
}

export function folderConnectors(root: string): Connectors {
  return new Connectors(async () => opened(readConnections(root), "", secretFiles(root)));
}
