// The files that other systems wrote stay outside the project: FORMATS names their folder.
import { readdirSync } from "node:fs";
import { join } from "node:path";

if (!process.env.FORMATS) throw new Error("set FORMATS to the folder of sample files");
export const root: string = process.env.FORMATS;

export function namesIn(folder: string, ending: string): string[] {
  return readdirSync(join(root, folder)).flatMap((name) =>
    name.endsWith(ending) ? name.slice(0, -ending.length) : [],
  );
}
