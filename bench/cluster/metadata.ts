// A store with a million files of one extent each. The real commands make its metadata; the extents' bytes are left out.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Readable } from "node:stream";
import { present } from "#lib/errors/assert.ts";
import { FileLog } from "#lib/log/file-log.ts";
import { batchesOf, sizeOf } from "#lib/store/batches.ts";
import { encodeBlocks } from "#lib/store/blocks.ts";
import { replicaName } from "#lib/store/node-api.ts";
import { folderDisk } from "#services/extent-node/disk.ts";
import { Replicas } from "#services/extent-node/replicas.ts";
import { proposalText, recordBody } from "#services/metadata/replication/replica.ts";
import { applyRecord } from "#services/metadata/state/machine.ts";
import { snapshotLines } from "#services/metadata/state/snapshot.ts";
import { State } from "#services/metadata/state/state.ts";
import { printHeading, printTiming, race } from "../race.ts";
import { type LocalCluster, peakMegabytes } from "./local-cluster.ts";

const filesPerFolder = 1000;
const pathOf = (file: number): string => `/logs/${Math.floor(file / filesPerFolder)}/part-${file % filesPerFolder}.csv`;

function stateWith(count: number): State {
  const [state, operator] = [new State(), { claims: { use: "operator" } } as const];
  for (let first = 0; first < count; first += filesPerFolder) {
    const proposals = Array.from({ length: filesPerFolder }, (_, index) => {
      const id = randomBytes(10).toString("hex");
      const nodes = [0, 1, 2].map((copy) => `absent-node-${(index + copy) % 10}`);
      const pieces = [{ extent: id, start: 0, length: 100_000_000 + index }];
      return [
        proposalText("allocate", { id, nodes }, operator),
        proposalText("write", { path: pathOf(first + index), pieces }, operator),
      ];
    });
    applyRecord(state, state.position + 1, JSON.parse(recordBody(proposals.flat())));
  }
  return state;
}

async function install(cluster: LocalCluster, lines: readonly string[], position: number): Promise<void> {
  const dirs = cluster.file.processes.flatMap(({ role, dir }) => (role === "extent-node" ? dir : []));
  await cluster.down();
  const nodes = await Promise.all(dirs.map((dir) => Replicas.open(dir, folderDisk(join(dir, "extents")))));
  const blob = `meta-snapshot-${position}-0`;
  let length = 0;
  for await (const batch of batchesOf(lines.map((line) => Buffer.from(`${line}\n`)))) {
    const blocks = encodeBlocks(blob, length, batch);
    for (const node of nodes) await node.append(replicaName(blob, 0), length, Readable.from([blocks]), "metadata");
    length += sizeOf(batch);
  }
  const log = new FileLog(join(cluster.dir, "metadata-log"));
  await log.restart(position);
  await log.append({
    position: position + 1,
    body: recordBody([proposalText("snapshot", { position, blob, length })]),
  });
  await cluster.up();
}

export async function raceMetadataRestart(cluster: LocalCluster, count: number, rounds: number): Promise<void> {
  const lines = [...snapshotLines(stateWith(count))];
  await install(cluster, lines, count / filesPerFolder);
  const pid = (): number => present(cluster.file.processes.find(({ role }) => role === "metadata")).pid;
  const restart = async (): Promise<void> => {
    process.kill(pid(), "SIGKILL");
    present(await cluster.client.files.stat(pathOf(count - 1)));
  };
  printHeading(`Metadata of ${count} files and extents`, "Peer");
  const timing = await race("kill to answer : JSON.parse of it all", rounds, restart, () =>
    lines.map((line) => JSON.parse(line)),
  );
  printTiming({ ...timing, remark: `${Math.round(peakMegabytes(pid()))} MB` });
}
