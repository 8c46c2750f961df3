import type { Input, RowsHead } from "#lib/api/routes.ts";
import type { Field } from "#lib/types/data-type.ts";
import { send } from "./api.ts";

export type Cell = string | null;

export interface Result {
  readonly fields: readonly Field[];
  readonly rows: readonly (readonly Cell[])[];
  /** More than `rows` has, if the result was too large to keep. */
  readonly rowCount: number;
}

const most = { rows: 1_000_000, characters: 2 ** 28 };

async function* linesOf(response: Response): AsyncIterable<string[]> {
  const reader = (response.body as ReadableStream<BufferSource>).pipeThrough(new TextDecoderStream()).getReader();
  try {
    let rest = "";
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const lines = next.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      yield lines;
    }
  } finally {
    void reader.cancel().catch(() => undefined);
  }
}

/** Runs a script, and keeps the first result of its last statement. Aborting cancels the job. */
export async function query(
  input: Input<"query">,
  signal?: AbortSignal,
): Promise<{ job: RowsHead["job"]; result: Result | undefined }> {
  let [head, characters]: [RowsHead | undefined, number] = [undefined, 0];
  const rows: Cell[][] = [];
  reading: for await (const lines of linesOf(await send("query", input, { signal }))) {
    for (const line of lines) {
      characters += line.length;
      if (!head) head = JSON.parse(line);
      else if (rows.length < Math.min(most.rows, head.results[0]?.rowCount ?? 0) && characters < most.characters)
        rows.push(JSON.parse(line));
      else break reading;
    }
  }
  const { job, results } = head as RowsHead;
  return { job, result: results[0] && { fields: results[0].fields, rowCount: results[0].rowCount, rows } };
}
