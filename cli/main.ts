// Declares the commands. Each loads its code only when it is the one chosen.

import { Command, CommanderError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };
import { declareUp } from "./cluster/declare-up.ts";
import { declareAccess } from "./declare/access.ts";
import { declareAdmin } from "./declare/admin.ts";
import { declareBackup } from "./declare/backup.ts";
import { declareConnection } from "./declare/connection.ts";
import { declareEditing } from "./declare/editing.ts";
import { declareErase } from "./declare/erase.ts";
import { declareFs } from "./declare/fs.ts";
import { declareJob } from "./declare/job.ts";
import { declareMirror } from "./declare/mirror.ts";
import { declareScripts } from "./declare/scripts.ts";
import { exitStatus } from "./exit-status.ts";

const program = new Command("orrery")
  .description("Runs SCOPE/U-SQL and SQL scripts on the files in a folder, or on a cluster.")
  .version(manifest.version)
  .option("--root <dir>", "act on this folder, which is then / (default: the current folder)")
  .addOption(
    new Option("--server <url>", "act on a cluster, with ORRERY_TOKEN (default: ORRERY_SERVER)").conflicts("root"),
  )
  .option("--vc <name>", "the virtual cluster (default: the token's own)")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("(add --help for usage)")
  .exitOverride();

for (const declare of [
  declareScripts,
  declareEditing,
  declareFs,
  declareJob,
  declareAccess,
  declareConnection,
  declareAdmin,
  declareBackup,
  declareMirror,
  declareErase,
  declareUp,
])
  declare(program);

// A write that fails says so to its own callback. Unheard, the event would end the process in mid-job.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

program.parseAsync().catch(async (error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? exitStatus.ok : exitStatus.usage;
  else process.exitCode = await (await import("./output/errors.ts")).reportError(error);
});
