// The statements of earlier sessions, a line each. A home that cannot be written only means that none are kept.
import { appendFile, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

export const historySize = 1000;

const path = (): string => process.env.ORRERY_HISTORY ?? join(homedir(), ".orrery_history");

/** Latest first. */
export async function readHistory(): Promise<string[]> {
  const text = await readFile(path(), "utf8").catch(() => "");
  return text.split("\n").filter(Boolean).slice(-historySize).reverse();
}

export async function addToHistory(line: string): Promise<void> {
  await appendFile(path(), `${line}\n`, { mode: 0o600 }).catch(() => undefined);
}
