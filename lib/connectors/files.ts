// The Files port over S3 and HDFS, as far as they have its operations.
import { alreadyExists, notFound } from "../errors/codes/cluster.ts";
import { notSupported } from "../errors/codes/compile.ts";
import { cannotRead, cannotWrite, inputChanged } from "../errors/codes/store.ts";
import type { FileInfo, Files } from "../volume/files.ts";
import type { Entry } from "../volume/volume.ts";
import type { Connectors } from "./connectors.ts";
import { isRemote, pathOf, shownPath } from "./paths.ts";

function infoOf(entry: Entry): FileInfo {
  const file = entry.kind === "file" && { size: entry.size, version: entry.version, modified: entry.modified ?? 0 };
  return { kind: entry.kind, path: entry.path, size: 0, modified: 0, ...file };
}

export function namesRemote(path: string): boolean {
  return /^\/?\w+:/.test(path) && isRemote(pathOf(path));
}

/** `open` throws unless the caller may use connections, and write the path that it is given. */
export function withRemoteFiles(own: Files, open: (written?: string) => Promise<Connectors>): Files {
  const existing = async (connectors: Connectors, path: string): Promise<Entry> => {
    const entry = await connectors.stat(path);
    if (!entry) throw notFound(`file or folder ${shownPath(path)}`);
    return entry;
  };
  const remote: Pick<Files, "describe" | "stat" | "list" | "read" | "write" | "makeFolder" | "remove"> = {
    describe: shownPath,
    async stat(path) {
      const entry = await (await open()).stat(path);
      return entry && infoOf(entry);
    },
    async *list(path, { recursive } = {}) {
      const connectors = await open();
      const top = await existing(connectors, path);
      const entries = top.kind === "file" ? [top] : recursive ? connectors.walk(path) : await connectors.list(path);
      for await (const entry of entries) yield infoOf(entry);
    },
    async read(path, { start = 0, end = Infinity, version, signal } = {}) {
      const connectors = await open();
      const file = await existing(connectors, path);
      if (file.kind === "folder") throw cannotRead(shownPath(path), "it is a folder");
      if (file.version !== (version ?? file.version)) throw inputChanged(shownPath(path));
      const store = await connectors.storeAt(path);
      return { info: infoOf(file), bytes: store.read(file, { start, end: Math.min(end, file.size) }, signal) };
    },
    async write(path, bytes, { overwrite, lifetimeMs, signal } = {}) {
      if (lifetimeMs !== undefined) throw cannotWrite(shownPath(path), "only files of the store expire");
      const connectors = await open(shownPath(path));
      const [store, old] = [await connectors.storeAt(path, "write"), await connectors.stat(path, signal)];
      if (old?.kind === "folder") throw cannotWrite(shownPath(path), "it is a folder");
      if (old && !overwrite) throw alreadyExists(shownPath(path));
      await store.publish(path, await store.stage(path, bytes, { signal }));
      return infoOf(await existing(connectors, path));
    },
    // One comes to be with its first file.
    makeFolder: async (path) => infoOf({ kind: "folder", path }),
    async remove(path) {
      throw cannotWrite(shownPath(path), "it has no trash, so Orrery does not remove it").hinting(
        "use that system's own tools",
      );
    },
  };
  const routed = <Name extends keyof Files>(name: Name): Files[Name] =>
    ((...args: unknown[]) => {
      const paths = args.slice(0, name === "move" || name === "concatenate" ? 2 : 1).flat();
      const path = paths.find((each) => typeof each === "string" && namesRemote(each)) as string | undefined;
      if (path === undefined) return Reflect.apply(own[name], own, args);
      if (name in remote)
        return Reflect.apply(remote[name as keyof typeof remote], remote, [pathOf(path), ...args.slice(1)]);
      return Promise.reject(
        notSupported(`${name} of ${shownPath(pathOf(path))}`).hinting("copy it with `orrery fs cp`"),
      );
    }) as Files[Name];
  const names = [
    ...Object.keys(remote),
    "append",
    "concatenate",
    "move",
    "expire",
    "listTrash",
    "restore",
    "purge",
    "check",
  ];
  return Object.fromEntries(names.map((name) => [name, routed(name as keyof Files)])) as unknown as Files;
}
