import { badPath } from "../errors/codes/store.ts";

/** The folder under the root that holds the catalog, managed tables and staged output. */
export const storeFolderName = ".orrery";

/** Names that Orrery keeps for itself in every folder. Case is ignored, as some file systems ignore it. */
export function isReservedName(name: string): boolean {
  return /^\.orrery(?:$|-staged-)/i.test(name);
}

/** A user's path in the form `/a/b`. The leading slash is optional. */
export function normalizePath(path: string): string {
  if (path.includes("\0")) throw badPath(path, "contains a NUL character");
  const steps: string[] = [];
  for (const step of path.split("/")) {
    if (step === "..") {
      if (steps.pop() === undefined) {
        throw badPath(path, "leads outside the root folder").hinting(
          "in a plain folder, choose one that holds it with --root",
        );
      }
    } else if (step !== "" && step !== ".") steps.push(step);
  }
  if (steps.some(isReservedName)) throw badPath(path, `leads into ${storeFolderName}, which is Orrery's own`);
  return `/${steps.join("/")}`;
}

/** Hadoop's convention for markers, checksums and unfinished output. As in Spark, `_key=value` is a partition. */
export function isHidden(name: string): boolean {
  return /^(?:\.|_[^=]*$)/.test(name);
}

export function isWithin(path: string, folder: string): boolean {
  return folder === "/" || path === folder || path.startsWith(`${folder}/`);
}
