import { hash } from "node:crypto";
import { objectKey } from "#lib/catalog/object.ts";
import { present } from "#lib/errors/assert.ts";
import { catalogIn } from "#lib/mirror/scope.ts";
import { lengthOf } from "#lib/store/layout.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { mirrorIn, mirrorInfoOf } from "../state/mirrors/far-side.ts";
import { mirrorsIn } from "../state/mirrors/guard.ts";
import { contentsOf, identityOf, listFolder, outgoingOf } from "../state/mirrors/source.ts";
import { piecesToMerge, receivedPieces } from "../state/mirrors/staging.ts";
import type { Entry } from "../state/rows.ts";
import { infoOf } from "../state/tree.ts";
import { View } from "../state/view.ts";
import type { Handlers } from "./session.ts";

export const mirrorHandlers: Handlers<"showMirrorSource" | "showMirrorCopy" | "prepareMirrorPart" | "listMirrors"> = {
  async showMirrorSource({ from, digest: known, cursor }, session) {
    const { state, caller } = await session.read("back up");
    const { position } = state;
    const source = identityOf(state, caller.vc);
    const head = { source, position, cursor: `${source}/${position}` };
    const [seenSource, seenPosition] = cursor?.split("/") ?? [];
    if (known !== undefined && seenSource === source && (state.lastChanges.get(caller.vc) ?? 0) <= Number(seenPosition))
      return { ...head, digest: known };
    const contents = contentsOf(state, caller.vc, from);
    const digest = hash("sha256", JSON.stringify(contents), "base64url");
    return { ...head, digest, contents: digest === known ? undefined : contents };
  },

  async showMirrorCopy(input, session) {
    const { state, caller } = await session.read("write");
    const mirror = mirrorIn(state, caller.vc, input);
    const { id, source, from, to, mark, digest } = mirror;
    const describe = (entry: Entry, path: string): FileInfo => ({
      ...infoOf(state, entry, path),
      ...{ version: entry.copy?.version, expires: entry.copy?.expires },
    });
    const { tables, objects } = catalogIn(to, state.tables.catalogs.get(caller.vc));
    const versions = new Set([...state.shownCopies.of(id).keys(), ...state.stagedCopies.of(id).keys()]);
    return {
      ...{ source, from, to, mark, digest },
      entries: to.folder === undefined ? [] : listFolder(new View(state, caller.vc), to.folder, describe),
      tables: tables.map(({ name }) => name),
      objects: objects.map(objectKey),
      sizes: Array.from(versions, (version) => [version, lengthOf(receivedPieces(state, mirror, version))]),
    };
  },

  async prepareMirrorPart({ version, start, end, ...turn }, session) {
    const { state, caller } = await session.read("write");
    const received = receivedPieces(state, mirrorIn(state, caller.vc, turn), version);
    return (lengthOf(received) === start ? piecesToMerge(received, end - start) : []).map((piece) => ({
      ...piece,
      ...session.running.nodes.access(present(state.tables.extents.get(piece.extent)), "read"),
    }));
  },

  async listMirrors(_, session) {
    const { state, caller } = await session.read("query");
    const now = Date.now();
    return {
      incoming: mirrorsIn(state, caller.vc).map((mirror) => mirrorInfoOf(mirror, now)),
      outgoing: outgoingOf(state, caller.vc, now).map(({ token, ...outgoing }) => outgoing),
    };
  },
};
