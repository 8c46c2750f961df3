// From the paths in a script to the files that they name.
import { pathOf } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { badFileSet, fileNotFound, noFilesMatch, shown } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { isHidden } from "#lib/volume/path.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { anyCharacter, anyText, matchName, type NamePart } from "./name-pattern.ts";
import { matchStreamPattern, parseQueryForm, type StreamPattern } from "./stream-set.ts";
import { type Capture, canBeVirtual, capturesAgree, dateParts, isMoment, virtualValue } from "./virtual-values.ts";
import { anyFolders, filesAmong, findEntries, hintNear, type PathStep, sortedByPath } from "./walk.ts";

interface Token {
  readonly matcher: NamePart;
  /** The virtual column that it fills, and with which part of a date. */
  readonly field?: Field;
  readonly part?: string | undefined;
}

interface Pattern {
  readonly path: string;
  readonly steps: readonly (readonly Token[])[];
}

export interface FileSet {
  readonly files: ScanFile[];
  readonly fields: Field[];
  readonly virtualFields: Field[];
}

const stepsOf = (path: string): string[] => path.split("/").filter((step) => step !== "");

const scopePath = (path: string): string => pathOf(path.replaceAll("%20", " "));

/** A path as a script gives it: a file set's pattern, or a stream set. */
export type WrittenPath = string | StreamPattern;

/** The files of one path. */
interface PathSet {
  readonly path: string;
  fills(field: Field): boolean;
  match(virtualFields: readonly Field[]): Promise<ScanFile[]>;
}

function pathSet(volume: VolumeReader, written: WrittenPath, declared: readonly Field[], sparse: boolean): PathSet {
  const ranged = typeof written === "string" ? parseQueryForm(written) : written;
  if (ranged) {
    const path = scopePath(ranged.path.replaceAll("\\", "/"));
    const pattern = { ...ranged, path, sparse: sparse || ranged.sparse };
    return {
      path,
      fills: (field) => ranged.ranges.some(({ name }) => name === field.name),
      match: (virtualFields) => matchStreamPattern(volume, pattern, virtualFields),
    };
  }
  const pattern = parsePattern(scopePath(String(written)), declared);
  return {
    path: pattern.path,
    fills: (field) => pattern.steps.flat().some((token) => token.field === field),
    match: (virtualFields) => matchPattern(volume, pattern, virtualFields, sparse),
  };
}

/** The files of an EXTRACT, and its columns sorted into those from the files and those from their paths. */
export async function matchFileSet(
  volume: VolumeReader,
  paths: readonly WrittenPath[],
  declared: readonly Field[],
  { sparse, open = false }: { sparse: boolean; open?: boolean },
): Promise<FileSet> {
  const sets = paths.map((path) => pathSet(volume, path, declared, sparse));
  const virtualFields = declared.filter((field) => sets.some((set) => set.fills(field)));
  const fields = declared.filter((field) => !virtualFields.includes(field));
  const files: ScanFile[][] = [];
  for (const { path, fills, match } of sets) {
    const unfilled = virtualFields.find((field) => !fills(field));
    if (unfilled) throw badFileSet(path, `the other paths fill the column "${unfilled.name}", so this one must`);
    if (open && fields[0])
      throw badFileSet(path, `after *, a column must come from the path, and "${fields[0].name}" does not`);
    if (!open && fields.length === 0)
      throw badFileSet(path, "every column comes from the path, and none from the files");
    files.push(await match(virtualFields));
  }
  return { files: sortedByPath(files.flat()), fields, virtualFields };
}

/** The columns that a path's braces name, for where none are declared. */
export function fieldsNamedIn(path: string): Field[] {
  return [...path.matchAll(/\{([^*:{}][^:{}]*)(:[^*{}]+|:\*)?\}/g)].map(([, name = "", part = ":*"]) => ({
    name,
    type: part === ":*" ? types.text : types.timestamp,
    nullable: false,
  }));
}

/** The files of an SSTREAM, whose path may hold `{*}`. */
export async function matchStreams(
  volume: VolumeReader,
  path: WrittenPath,
  virtualFields: readonly Field[],
): Promise<ScanFile[]> {
  const [named] = typeof path === "string" ? fieldsNamedIn(path) : [];
  if (named)
    throw notSupported(`the virtual column {${named.name}} in the path of a structured stream`).hinting("use {*}");
  const set = pathSet(volume, path, [], false);
  const files = sortedByPath(await set.match(virtualFields));
  if (files.length > 0) return files;
  throw noFilesMatch(volume.describe(set.path)).hinting("even a sparse set needs one stream, to take the columns from");
}

function parsePattern(path: string, declared: readonly Field[]): Pattern {
  const parseToken = (text: string): Token => {
    if (!/[{}]/.test(text)) return { matcher: text };
    if (text === "{*}") return { matcher: anyText(0) };
    const [, name, part] = /^\{([^:{}]+)(?::(.*))?\}$/.exec(text) ?? [];
    if (!name) throw badFileSet(path, "braces must hold * or a column's name");
    const field = declared.find((each) => each.name === name);
    if (!field) {
      const names = declared.map((each) => each.name);
      throw badFileSet(path, `there is no column "${name}" for ${text} to fill`).hinting(
        didYouMean(name, names) ?? "declare it in the EXTRACT list",
      );
    }
    if (!canBeVirtual(field.type)) throw notSupported(`a virtual column of type ${typeName(field.type, "scope")}`);
    if (part === undefined || part === "*") return { matcher: anyText(1), field };
    if (!isMoment(field.type)) throw badFileSet(path, `${text} needs "${name}" to be a DateTime`);
    // Scripts from 2016 write the hour as hh.
    const current = part.replace(/^hh?$/, (hour) => hour.toUpperCase());
    const matcher = dateParts.get(current);
    if (matcher) return { matcher, field, part: current };
    throw badFileSet(path, `${text} names no part of a date`).hinting(
      `give each part its own braces; the parts are ${[...dateParts.keys()].join(", ")}`,
    );
  };
  const steps = stepsOf(path).map((step) =>
    step
      .split(/(\{[^{}]*\})/)
      .filter(Boolean)
      .map(parseToken),
  );
  const named = steps.flat().filter((token) => token.field);
  const mixed = named.find((token) => token.part && named.some(({ field, part }) => field === token.field && !part));
  if (mixed) throw badFileSet(path, `"${mixed.field?.name}" is filled both whole and in parts`);
  return { path, steps };
}

async function matchPattern(
  volume: VolumeReader,
  pattern: Pattern,
  virtualFields: readonly Field[],
  sparse: boolean,
): Promise<ScanFile[]> {
  const matchers = pattern.steps.map((tokens) => tokens.map(({ matcher }) => matcher));
  const steps = matchers.map((parts) => pathStep(parts, (name) => name.startsWith(".")));
  const entries = await findEntries(volume, steps);
  const files = filesAmong(entries).flatMap((file): ScanFile[] => {
    if (virtualFields.length === 0) return [{ ...file, virtualValues: [] }];
    const texts = stepsOf(file.path).flatMap((name, index) => present(matchName(present(matchers[index]), name)));
    const tokens = pattern.steps.flat().map((token, index) => ({ ...token, text: present(texts[index]) }));
    const captures = virtualFields.map((field) =>
      tokens.filter((token) => token.field === field).map(({ part, text }): Capture => ({ part, text })),
    );
    if (!captures.every(capturesAgree)) return [];
    const virtualValues = virtualFields.map((field, index) => fill(volume, file, field, present(captures[index])));
    return [{ ...file, virtualValues }];
  });
  if (files.length > 0) return files;
  const literal = steps.every((step) => typeof step === "string");
  const error = (literal ? fileNotFound : noFilesMatch)(volume.describe(pattern.path));
  const folderHint = `to read the files of a folder, write "${pattern.path.replace(/\/$/, "")}/{*}"`;
  const onlyFolders = entries.length > 0 && entries.every(({ kind }) => kind === "folder");
  if (sparse && !(literal && onlyFolders)) return [];
  if (onlyFolders) throw error.hinting(folderHint);
  if (literal && pattern.path.includes("*")) throw error.hinting("in a file set the wildcard is written {*}");
  throw error.hinting(await hintNear(volume, steps, stepsOf(pattern.path)));
}

function fill(volume: VolumeReader, file: FileVersion, field: Field, captures: readonly Capture[]): string {
  const value = virtualValue(captures, field.type);
  if (value !== undefined) return value;
  const text = shown(captures.map((capture) => capture.text).join(" "));
  const problem = `${text} in the path is not a valid ${typeName(field.type, "scope")} for the column "${field.name}"`;
  throw badFileSet(volume.describe(file.path), problem).hinting("narrow the pattern, or declare the column as string");
}

/** A step that starts with a wildcard passes over hidden names. */
function pathStep(parts: readonly NamePart[], hidden: (name: string) => boolean): PathStep {
  if (parts.every((part) => typeof part === "string")) return parts.join("");
  const open = typeof parts[0] !== "string";
  return { matches: (name) => !(open && hidden(name)) && matchName(parts, name) !== undefined };
}

function globStep(step: string): PathStep {
  if (step === "**") return anyFolders;
  const parts = step.split(/(\*+|\?|\[[!^]?[^\]]+\])/).filter(Boolean);
  const matchers = parts.map((part): NamePart => {
    if (part.startsWith("*")) return anyText(0);
    if (part === "?") return { allows: anyCharacter, least: 1, most: 1 };
    const [, negated, members] = /^\[([!^]?)(.+)\]$/s.exec(part) ?? [];
    if (!members) return part;
    try {
      return { allows: new RegExp(`[${negated && "^"}${members.replaceAll("\\", "\\\\")}]`, "u"), least: 1, most: 1 };
    } catch {
      throw badFileSet(step, `${part} is not a valid range of characters`);
    }
  });
  return pathStep(matchers, isHidden);
}

/** All but the hidden ones. None if there is no such folder. */
export async function filesUnder(volume: VolumeReader, folder: string): Promise<ScanFile[]> {
  const steps: PathStep[] = [...stepsOf(folder), anyFolders, { matches: (name) => !isHidden(name) }];
  return sortedByPath(filesAmong(await findEntries(volume, steps))).map((file) => ({ ...file, virtualValues: [] }));
}

/** The files of a SQL path: a file, everything under a folder, or what a glob matches. A folder may be empty. */
export async function matchLocation(volume: VolumeReader, location: string): Promise<ScanFile[]> {
  const path = pathOf(location);
  const written = stepsOf(path);
  const exact = await volume.stat(path);
  const steps = exact ? written : written.map(globStep);
  const entries = exact ? [exact] : await findEntries(volume, steps);
  const found = [filesAmong(entries)];
  for (const folder of entries.filter((entry) => entry.kind === "folder"))
    found.push(await filesUnder(volume, folder.path));
  const files = sortedByPath(found.flat()).map((file) => ({ ...file, virtualValues: [] }));
  if (exact || files.length > 0) return files;
  const error = (steps.every((step) => typeof step === "string") ? fileNotFound : noFilesMatch)(volume.describe(path));
  throw error.hinting(
    path.includes("{*}") ? "in SQL the wildcard is written *" : await hintNear(volume, steps, written),
  );
}

/** Where an OUTPUT goes. */
export function outputTarget(written: string): JobOutput["target"] {
  const path = scopePath(written);
  if (path === "/" || /\/\.{0,2}$/.test(written)) {
    throw badFileSet(written, "an output needs a file name").hinting("add one, or {*} for a file per vertex");
  }
  if (/\{[^*{}]/.test(path)) return { kind: "split", pattern: path };
  if (!/[{}]/.test(path)) return { kind: "file", path };
  if (!/^[^{}]*\{\*\}[^{}/]*$/.test(path)) throw badFileSet(path, "an output takes one {*}, in its file name");
  return { kind: "file-set", pattern: path };
}
