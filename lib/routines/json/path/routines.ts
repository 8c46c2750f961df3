import { invalidValue } from "../../../errors/codes/evaluation.ts";
import { remembering } from "../../shared.ts";
import { type Json, jsonArray, printJsonb, readJson } from "../document.ts";
import { exists, find, Misfit, type Place } from "./evaluate.ts";
import { type Path, parsePath } from "./syntax.ts";

const parsed = remembering(parsePath);

/** A routine of a document, a path, an object of variables, and whether a misfit gives what was found before it. */
function pathRoutine<T>(result: (found: readonly Json[]) => T | undefined, search?: (path: Path, place: Place) => T) {
  return (document: string, text: string, variables: string, silent: string): T | undefined => {
    const [{ strict, path }, given] = [parsed(text), readJson(variables)];
    if (given.kind !== "object") throw invalidValue("the variables of a JSON path must be an object");
    const place = { strict, root: readJson(document), variables: new Map(given.entries) };
    const found: Json[] = [];
    const unlessSilent = <R>(work: () => R): R | undefined => {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        if (silent === "true") return undefined;
        throw invalidValue(`the JSON does not fit the path: ${error.reason}`);
      }
    };
    if (search) return unlessSilent(() => search(path, place));
    unlessSilent(() => {
      for (const json of find(path, place)) found.push(json);
    });
    return unlessSilent(() => result(found));
  };
}

function truthOf([only, other]: readonly Json[]): string | undefined {
  if (other || (only?.kind !== "boolean" && only?.kind !== "null")) throw new Misfit("it must give one boolean");
  return only.kind === "boolean" ? only.text : undefined;
}

export const pathRoutines = {
  jsonPathAll: pathRoutine((found) => printJsonb(jsonArray(found))),
  jsonPathFirst: pathRoutine(([first]) => first && printJsonb(first)),
  jsonPathMatch: pathRoutine(truthOf),
  jsonPathExists: pathRoutine<boolean>(() => undefined, exists),
};
