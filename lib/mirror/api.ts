// The metadata service's operations for mirrors. A `version` is always the source's, and a path starts at the folder.
import * as z from "zod/mini";
import { savedCatalogSchema } from "../backup/catalog.ts";
import { erasureNoticeSchema, maxErasureNotices } from "../cluster/erasure.ts";
import { locatedPieceSchema, pieceSchema } from "../store/layout.ts";
import { fileInfoSchema } from "../volume/files.ts";
import { scopeSchema } from "./scope.ts";

export const mirrorNamePattern = /^[a-z0-9][a-z0-9.-]{0,127}$/;

const name = z.string().check(z.regex(mirrorNamePattern, "use up to 128 lower-case letters, digits, dots and dashes"));
const word = z.string().check(z.maxLength(128));
const count = z.int().check(z.gte(0));
const names = z.array(z.string());
const nothing = z.object({});

export const otherSource = "has another source than this, or its source's metadata was recovered since";

export const maxProblemLength = 1000;

/** `mark` changes with each commit, so that nothing rests on a view of the copy that another runner has outdated. */
const turn = { name, mark: word };

/** The bytes of one file from `start` up to `end`. */
export const partSchema = z.object({ version: word, start: count, end: count });
export type Part = z.infer<typeof partSchema>;

const contentsSchema = z.object({
  entries: z.array(fileInfoSchema),
  catalog: savedCatalogSchema,
  /** The latest of the source's virtual cluster. Their rows are gone from these contents. */
  erasures: z.optional(z.array(erasureNoticeSchema).check(z.maxLength(maxErasureNotices))),
});
export type Contents = z.infer<typeof contentsSchema>;

const deltaSchema = z.extend(contentsSchema, {
  removed: z.object({ paths: names, tables: names, objects: names }),
});
/** What is new or changed, with folders before what they hold, and what goes. Objects go by their keys. */
export type Delta = z.infer<typeof deltaSchema>;

const mirrorInfoSchema = z.object({
  name: z.string(),
  from: scopeSchema,
  to: scopeSchema,
  created: z.number(),
  commits: z.int(),
  /** The last time at which the source is known to have held what the copy shows. */
  asOf: z.optional(z.number()),
  /** Since `asOf`, or before the first commit since `created`. */
  lagMs: z.number(),
  receivedBytes: z.number(),
  /** Why its last round failed. */
  problem: z.optional(z.string()),
});
export type MirrorInfo = z.infer<typeof mirrorInfoSchema>;

/** A mirror as its source knows it, by its runner's word. */
const outgoingSchema = z.object({ name: z.string(), target: z.string(), from: scopeSchema, heard: z.number() });
export type OutgoingMirror = z.infer<typeof outgoingSchema>;

const atSource = {
  /** Gives what tells this virtual cluster from every other, in any cluster. */
  announceMirror: {
    input: z.object({ name, target: z.string().check(z.maxLength(1024)), from: scopeSchema }),
    output: z.object({ source: word }),
  },
  /** `contents` is left out if it still has this `digest`. With the last answer's `cursor`, finding that may cost nothing. */
  showMirrorSource: {
    input: z.object({ from: scopeSchema, digest: z.optional(word), cursor: z.optional(word) }),
    output: z.object({
      source: word,
      position: z.int(),
      cursor: word,
      digest: word,
      contents: z.optional(contentsSchema),
    }),
  },
  /** As `beginBackup`, but from the `position` of a listing that has just been made. */
  holdMirrorSource: { input: z.object({ position: count }), output: z.object({ id: z.string() }) },
};

const onFarSide = {
  /** Takes over an empty place, unless the mirror is there already with the same terms. */
  openMirror: { input: z.object({ name, source: word, from: scopeSchema, to: scopeSchema }), output: nothing },
  showMirrorCopy: {
    input: z.object({ name }),
    output: z.object({
      source: word,
      from: scopeSchema,
      to: scopeSchema,
      mark: word,
      digest: z.optional(word),
      entries: z.array(fileInfoSchema),
      tables: names,
      objects: names,
      /** How many bytes it has of each version, shown or not. */
      sizes: z.array(z.tuple([z.string(), z.int()])),
    }),
  },
  /** The small pieces just before a part, which are to be written again with it. */
  prepareMirrorPart: { input: z.extend(partSchema, turn), output: z.array(locatedPieceSchema) },
  stageMirrorPart: {
    input: z.object({ ...turn, version: word, start: count, pieces: z.array(pieceSchema) }),
    output: nothing,
  },
  /** The source had this `digest` `ageMs` ago. An age needs no agreement between clocks. */
  commitMirror: {
    input: z.extend(deltaSchema, { ...turn, digest: word, ageMs: count }),
    output: z.object({ mark: word }),
  },
  /** With `ageMs`, the source was unchanged that long ago. */
  reportMirror: {
    input: z.object({
      name,
      mark: z.optional(word),
      ageMs: z.optional(count),
      problem: z.optional(z.string().check(z.maxLength(maxProblemLength))),
    }),
    output: nothing,
  },
  stopMirror: { input: z.object({ name }), output: mirrorInfoSchema },
};

export const mirrorApi = {
  ...atSource,
  ...onFarSide,
  listMirrors: {
    input: nothing,
    output: z.object({ incoming: z.array(mirrorInfoSchema), outgoing: z.array(outgoingSchema) }),
  },
};
