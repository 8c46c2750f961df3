import { rereadable } from "#lib/client/upload.ts";
import { pathOf } from "#lib/connectors/paths.ts";
import { alreadyExists } from "#lib/errors/codes/cluster.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import type { FileInfo, Files } from "#lib/volume/files.ts";
import type { ReportFlags } from "../../output/report.ts";
import { openFiles } from "../../place.ts";
import { stopSignal } from "../../signals.ts";
import { destinations, existing, filesAmong, nameOf, replacing, sourcesAndTarget } from "./paths.ts";
import { announce, type Copy, transfer } from "./transfer.ts";

function copyOf(files: Files, info: FileInfo, path: string, overwrite: boolean | undefined): Copy {
  return {
    size: info.size,
    run(metered, signal) {
      async function* bytes(): AsyncIterable<Uint8Array> {
        const read = await files.read(info.path, { signal });
        if (read.info.version !== info.version) throw fileChanged(files.describe(info.path));
        yield* metered(read.bytes);
      }
      return files.write(path, rereadable(bytes), { overwrite, signal });
    },
  };
}

export async function cp(paths: string[], flags: ReportFlags & { overwrite?: boolean }): Promise<void> {
  const { sources, target } = sourcesAndTarget(paths);
  const files = await openFiles(flags);
  const tops = destinations(sources.map(nameOf), target, (await files.stat(target))?.kind === "folder").map(pathOf);
  const items = new Map<string, FileInfo>();
  for (const [at, source] of sources.entries()) {
    const top = await existing(files, source);
    for await (const info of files.list(source, { recursive: true }))
      items.set(pathOf(`${tops[at]}/${info.path.slice(top.path.length)}`), info);
  }
  const replaced = await filesAmong(files, tops, new Set(items.keys()));
  if (replaced[0] && !flags.overwrite)
    throw alreadyExists(files.describe(replaced[0])).hinting("add --overwrite to replace it");
  announce(replaced.map((path) => replacing(files, path)));
  for (const [path, { kind }] of items) if (kind === "folder") await files.makeFolder(path);
  const copies = [...items].flatMap(([path, info]) =>
    info.kind === "file" ? copyOf(files, info, path, flags.overwrite) : [],
  );
  await transfer(copies, flags, stopSignal());
}
