// A result's rows are gone once they are sent. Their digest stays in the job's record, for playback to compare with.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { JobOutput, OutputPart } from "./output.ts";

/** For one vertex. Up to here a digest costs next to nothing. */
const maxDigestedBytes = 2 ** 15;
const digestBytes = 6;

/** The digest of all the rows, from those of any pieces in any order. */
export function joinDigests(digests: readonly number[]): number {
  return digests.reduce((sum, digest) => (sum + digest) % 2 ** (8 * digestBytes), 0);
}

export function digestOfRows(parts: readonly Pick<OutputPart, "location">[]): number {
  const lines = parts.flatMap(({ location }) => readFileSync(location, "utf8").split("\n").filter(Boolean));
  return joinDigests(lines.map((line) => hash("sha1", line, "buffer").readUIntBE(0, digestBytes)));
}

/** Of a vertex's share of the job's result, unless it has none or that is large. */
export function resultDigestOf(parts: readonly OutputPart[], outputs: readonly JobOutput[]): { resultDigest?: number } {
  const own = parts.filter(({ output }) => outputs[output]?.target.kind === "result");
  const bytes = own.reduce((sum, part) => sum + part.bytes, 0);
  return own.length > 0 && bytes <= maxDigestedBytes ? { resultDigest: digestOfRows(own) } : {};
}
