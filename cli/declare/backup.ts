import type { Command } from "commander";
import { lazily, reporting } from "./action.ts";

const load = () => import("../commands/backup.ts");

export function declareBackup(program: Command): void {
  reporting(
    program,
    "backup [path]",
    "copy the catalog, tables and files, as of one moment, into a new folder: local, s3:// or hdfs://",
  )
    .option("--schema-only", "write only the catalog, as SQL, to a file or to standard output")
    .action(lazily(load, "backup"));
  reporting(program, "restore <path>", "bring a backup into an empty folder or virtual cluster")
    .option("--verify", "only check every byte of the backup")
    .action(lazily(load, "restore"));
}
