// What the metadata service and its clients agree on about backups.

/** A backup's files are kept this long after it was last heard of. */
export const holdMs = 10 * 60_000;

/** A restore uploads into this folder, as ordinary files, so that it can go on after an interruption. */
export function restoringFolder(backup: string): string {
  return `/.restoring-${backup}`;
}
