// What the kernel's SQL cannot compute is a routine of lib/routines: a pure function from texts to a text.
import { type DuckDBConnection, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import { internalError } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import type { Routine } from "../routines/table.ts";
import { raisedMarker, routineFunction } from "./sql.ts";

/** Loads the routines, which only a query that calls one has to wait for. */
export async function registerRoutines(connection: DuckDBConnection): Promise<void> {
  const routines: Readonly<Record<string, Routine>> = (await import("../routines/table.ts")).routines;
  const scalar = new DuckDBScalarFunction();
  scalar.setName(routineFunction);
  scalar.addParameter(VARCHAR);
  scalar.setVarArgs(VARCHAR);
  scalar.setReturnType(VARCHAR);
  scalar.setSpecialHandling();
  scalar.setMainFunction((info, input, output) => {
    try {
      const columns = Array.from({ length: input.columnCount - 1 }, (_, at) => input.getColumnVector(at + 1));
      const routine = routines[String(input.getColumnVector(0).getItem(0))];
      for (let row = 0; row < input.rowCount; row++) {
        const args = columns.map((column) => column.getItem(row));
        const result = routine && !args.includes(null) ? routine(...(args as never[])) : undefined;
        output.setItem(row, result === undefined ? null : String(result));
      }
      output.flush();
    } catch (error) {
      const { code, message } = error instanceof OrreryError ? error : internalError(String(error));
      info.setError(`${raisedMarker}${code}:${message}`);
    }
  });
  connection.registerScalarFunction(scalar);
}
