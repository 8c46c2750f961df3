import type { Command } from "commander";
import { duration, position } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

const reading = () => import("../commands/fs/read.ts");
const changing = () => import("../commands/fs/change.ts");
const trash = () => import("../commands/fs/trash.ts");

const impliedRecursion = ["-r, --recursive", "accepted and not needed: a folder is always copied whole"] as const;
const overwrite = ["-f, --overwrite", "replace a file at the target, which goes to the trash"] as const;

export function declareFs(program: Command): void {
  const fs = program.command("fs").description("list, copy and change files");

  reporting(fs, "ls [path]", "list a folder (default: /)")
    .option("-r, --recursive", "and all that lies under it")
    .action(lazily(reading, "ls"));
  reporting(fs, "stat <path>", "describe a file or folder").action(lazily(reading, "stat"));
  reporting(fs, "put <paths...>", "copy local files and folders in; - is standard input")
    .usage("[options] <local...> <path>")
    .option("--expire <time>", "delete the files after this long, such as 30d", duration)
    .option(...impliedRecursion)
    .action(lazily(() => import("../commands/fs/put.ts"), "put"));
  reporting(fs, "get <paths...>", "copy files and folders out")
    .usage("[options] <path...> <local>")
    .option(...impliedRecursion)
    .action(lazily(() => import("../commands/fs/get.ts"), "get"));
  reporting(fs, "cp <paths...>", "copy files and folders, also from and to s3:// and hdfs://")
    .usage("[options] <source...> <target>")
    .option(...overwrite)
    .option(...impliedRecursion)
    .action(lazily(() => import("../commands/fs/copy.ts"), "cp"));
  reporting(fs, "cat <paths...>", "write files to standard output")
    .option("--offset <n>", "start at this byte", position)
    .option("--length <n>", "write at most this many bytes", position)
    .action(lazily(reading, "cat"));
  reporting(fs, "append <path>", "append standard input to a file, all or nothing")
    .option("--offset <n>", "only at this byte; repeating bytes that are there succeeds", position)
    .option("--key <key>", "only once for this key")
    .action(lazily(changing, "append"));
  reporting(fs, "concat <paths...>", "join files into one; the sources stay")
    .usage("[options] <source...> <target>")
    .option(...overwrite)
    .action(lazily(changing, "concat"));
  reporting(fs, "mv <paths...>", "rename files and folders, or move them into a folder")
    .usage("[options] <source...> <target>")
    .option(...overwrite)
    .action(lazily(changing, "mv"));
  reporting(fs, "mkdir <path>", "make a folder and those above it")
    .option("-p, --parents", "accepted and not needed")
    .action(lazily(changing, "mkdir"));
  reporting(fs, "expire <path>", "set when a file is deleted")
    .argument("<time>", "from now, such as 30d, or never", (text) => (text === "never" ? text : duration(text)))
    .action(lazily(changing, "expire"));
  reporting(fs, "rm <paths...>", "move files and folders to the trash")
    .option("-r, --recursive", "also a folder that is not empty")
    .action(lazily(trash, "rm"));
  reporting(fs, "trash", "list the trash").action(lazily(trash, "list"));
  reporting(fs, "restore <entry>", "bring an entry back from the trash, by its id or its path")
    .option("--to <path>", "somewhere other than where it was")
    .action(lazily(trash, "restore"));
  reporting(fs, "purge [path]", "delete for good the trash from at or under a path (default: all of it)").action(
    lazily(trash, "purge"),
  );
  reporting(fs, "check [path]", "report the health of the replicas (default: of everything)")
    .option("--deep", "verify every checksum")
    .action(lazily(reading, "check"));
}
