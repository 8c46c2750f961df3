// What the kernel's SQL cannot compute is a routine of lib/routines: a pure function from texts to a text.

import { type DuckDBConnection, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { present } from "../errors/assert.ts";
import { internalError } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import type { Routine } from "../routines/table.ts";
import { types } from "../types/data-type.ts";
import { raisedMarker, routineFunction } from "./sql.ts";
import { stringBytes } from "./vectors/kernel-memory.ts";
import { pack } from "./vectors/pack.ts";
import { textsOf, writeNulls, writeTexts } from "./vectors/texts.ts";
import { Vector } from "./vectors/vector.ts";

type Argument = readonly (string | null)[];

/** The kernel repeats a constant for each row. That is read once, and gives one value. */
function argumentOf(vector: Vector): Argument {
  const all = Buffer.from(vector.rows(stringBytes, 0, vector.size));
  const isConstant = all.subarray(stringBytes).equals(all.subarray(0, -stringBytes));
  const hasNulls = vector.validity?.some((byte) => byte !== 255);
  const packed = pack(vector, types.text, 0, isConstant && !hasNulls ? 1 : vector.size);
  const [texts, { nulls }] = [textsOf(packed), packed];
  return nulls ? texts.map((text, row) => (nulls[row] ? null : text)) : texts;
}

function applyTo(columns: readonly Argument[], count: number, routine: Routine, output: duckdb.Vector): void {
  const [results, nullRows] = [new Array<string>(count).fill(""), [] as number[]];
  const args = columns.map((column) => column[0]);
  const varying = [...columns.keys()].filter((at) => columns[at]?.length !== 1);
  for (let row = 0; row < count; row++) {
    for (const at of varying) args[at] = (columns[at] as Argument)[row];
    const result = args.includes(null) ? undefined : routine(...(args as never[]));
    if (result === undefined) nullRows.push(row);
    else results[row] = String(result);
  }
  writeTexts(output, results);
  writeNulls(output, count, nullRows);
}

/** Loads the routines, which only a query that calls one has to wait for. */
export async function registerRoutines(connection: DuckDBConnection): Promise<void> {
  const routines: Readonly<Record<string, Routine>> = (await import("../routines/table.ts")).routines;
  const scalar = new DuckDBScalarFunction();
  scalar.setName(routineFunction);
  scalar.addParameter(VARCHAR);
  scalar.setVarArgs(VARCHAR);
  scalar.setReturnType(VARCHAR);
  scalar.setSpecialHandling();
  duckdb.scalar_function_set_function(scalar.scalar_function, (info, chunk, output) => {
    try {
      if (duckdb.data_chunk_get_size(chunk) === 0) return;
      const [names, ...columns] = Array.from({ length: duckdb.data_chunk_get_column_count(chunk) }, (_, at) =>
        argumentOf(Vector.of(chunk, at)),
      );
      applyTo(columns, duckdb.data_chunk_get_size(chunk), present(routines[String(names?.[0])]), output);
    } catch (error) {
      const { code, message } = error instanceof OrreryError ? error : internalError(String(error));
      duckdb.scalar_function_set_error(info, `${raisedMarker}${code}:${message}`);
    }
  });
  connection.registerScalarFunction(scalar);
}
