import { type DuckDBConnection, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import { section } from "./clicks.ts";

export function registerPerValue(connection: DuckDBConnection): void {
  connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: "section",
      returnType: VARCHAR,
      parameterTypes: [VARCHAR],
      mainFunction(_, input, output) {
        const urls = input.getColumnVector(0);
        for (let row = 0, rows = input.rowCount; row < rows; row++)
          output.setItem(row, section(urls.getItem(row) as string));
        output.flush();
      },
    }),
  );
}
