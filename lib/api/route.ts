// How a row of the table of routes maps to HTTP. The frontend and the client both follow it.
import * as z from "zod/mini";
import type { HttpRequest } from "../http/request.ts";

type Method = HttpRequest["method"];

/** What is not JSON: a file's bytes, or the lines of a job's rows. */
export type Streamed = "bytes" | "rows";

export interface Route<
  Input extends z.ZodMiniObject = z.ZodMiniObject,
  Output extends z.ZodMiniType | Streamed = z.ZodMiniType | Streamed,
> {
  readonly method: Method;
  readonly path: string;
  readonly summary: string;
  /** A field that `path` names goes there. The others go in the JSON body, or in the query where there is none. */
  readonly input: Input;
  readonly output: Output;
  readonly body: "json" | "bytes" | undefined;
}

export function route<Shape extends z.core.$ZodShape, Output extends z.ZodMiniType | Streamed>(
  line: `${Method} /v1/${string}`,
  summary: string,
  operation: { readonly input: { readonly shape: Shape }; readonly output: Output; readonly body?: "bytes" },
): Route<z.ZodMiniObject<Shape, z.core.$strict>, Output> {
  const [method, path] = line.split(" ") as [Method, string];
  const body = operation.body ?? (method === "POST" || method === "PUT" ? "json" : undefined);
  // Strict, since a misspelt `offset` would otherwise turn into another kind of append.
  return { method, path, summary, input: z.strictObject(operation.input.shape), output: operation.output, body };
}

export function pathFields({ path }: Route): string[] {
  return path.split("/").flatMap((step) => (step.startsWith(":") ? [step.slice(1)] : []));
}

/** A download's FileInfo, as percent-encoded JSON. */
export const fileHeader = "orrery-file";

export const contentTypes = { bytes: "application/octet-stream", rows: "application/x-ndjson" } as const;
