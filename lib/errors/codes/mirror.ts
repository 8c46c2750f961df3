import { defineError } from "../error.ts";

export const mirrored = defineError({
  code: "MIRRORED",
  fault: "user",
  message: (what: string, mirror: string) => `only the mirror "${mirror}" may change ${what}`,
});

export const mirrorMismatch = defineError({
  code: "MIRROR_MISMATCH",
  fault: "user",
  message: (mirror: string, reason: string) => `the mirror "${mirror}" ${reason}`,
});

export const noMirror = defineError({
  code: "NO_MIRROR",
  fault: "user",
  message: (mirror: string, vc: string) => `the virtual cluster "${vc}" has no mirror "${mirror}", or it was stopped`,
});

export const mirrorConflict = defineError({
  code: "MIRROR_CONFLICT",
  fault: "system",
  message: (mirror: string) => `another process has moved the mirror "${mirror}" on`,
});

export const badChecksum = defineError({
  code: "BAD_CHECKSUM",
  fault: "system",
  message: (mirror: string) => `bytes of the mirror "${mirror}" were damaged on their way, and are not kept`,
});
