// Requests for rows by key. Each is a statement of SQL, which is compiled, run and committed here, without a job.

import { readFileSync } from "node:fs";
import { spellRows } from "#lib/cluster/row-values.ts";
import { changeTarget, type RowsApi, rowLimits, usualPageRows } from "#lib/cluster/rows-api.ts";
import { present } from "#lib/errors/assert.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import type { InputOf, OutputOf } from "#lib/http/rpc.ts";
import type { RpcCall, RpcHandlers } from "#lib/http/server.ts";
import { commitRows, type Outcome } from "./commit.ts";
import { horizons } from "./horizon.ts";
import { putStatement } from "./put.ts";
import { type Moment, RequestRunner, type RowsParts, type RowsRequest } from "./runner.ts";
import { deleteStatement, getStatement, scanStatement } from "./statements.ts";

function answerOf({ plan, parts }: Outcome): OutputOf<RowsApi["getRows"]> {
  const filled = parts.flat().filter(({ rows }) => rows > 0);
  if (filled.reduce((sum, { bytes }) => sum + bytes, 0) > rowLimits.bytes)
    throw limitExceeded("the size of the answer in bytes", rowLimits.bytes).hinting("ask for fewer rows or columns");
  const lines = filled.map(({ location }) => readFileSync(location, "utf8")).join("");
  return { fields: present(plan.outputs[0]).fields, rows: JSON.parse(`[${lines.trimEnd().replaceAll("\n", ",")}]`) };
}

function scanRequest(input: InputOf<RowsApi["scanRows"]>): RowsRequest<OutputOf<RowsApi["scanRows"]>> {
  const { table, from, after, through, before, limit = usualPageRows } = input;
  // One more tells whether any follow.
  const wanted = { start: (after ?? from)?.[0], end: (before ?? through)?.[0], rows: limit + 1 };
  return {
    table,
    does: "read",
    text: spellRows([from, after, through, before].filter((bound) => bound !== undefined)),
    async compute({ keyed, workspace, signal, run }) {
      for (const horizon of await horizons(keyed, wanted, workspace, signal)) {
        const outcome = await run(scanStatement(keyed, input, wanted.rows, horizon));
        if (outcome.parts.flat().reduce((sum, { rows }) => sum + rows, 0) === wanted.rows) return outcome;
      }
      return run(scanStatement(keyed, input, wanted.rows));
    },
    finish(outcome, { keyed: { key } }) {
      const { fields, rows } = answerOf(outcome);
      return {
        fields: fields.slice(0, -key.length),
        rows: rows.slice(0, limit).map((row) => row.slice(0, -key.length)),
        last: rows.length > limit ? rows[limit - 1]?.slice(-key.length) : undefined,
      };
    },
  };
}

export function rowsService(parts: RowsParts): RpcHandlers<RowsApi> {
  const runner = new RequestRunner(parts);

  const committing =
    (operation: keyof RowsApi, table: string, call: RpcCall) =>
    async (outcome: Outcome, { signal }: Moment) => {
      const means = { metadata: parts.metadata.as(call), runtime: parts.runtime };
      const target = present(changeTarget(operation, table));
      return { count: await commitRows(outcome, target, means, { requestId: call.requestId, signal }) };
    };

  return {
    async getRows(input, call) {
      const compute = ({ keyed, run }: Moment): Promise<Outcome> => run(getStatement(keyed, input));
      return runner.serve(
        { table: input.table, does: "read", text: spellRows(input.keys), compute, finish: answerOf },
        call,
      );
    },
    scanRows: async (input, call) => runner.serve(scanRequest(input), call),
    putRows(input, call) {
      const { table, text } = input;
      const compute = ({ keyed, run }: Moment): Promise<Outcome> => run(putStatement(keyed, input));
      return runner.serve({ table, text, does: "put", compute, finish: committing("putRows", table, call) }, call);
    },
    async deleteRows({ table, keys }, call) {
      const compute = ({ keyed, run }: Moment): Promise<Outcome> => run(deleteStatement(keyed, keys));
      return runner.serve(
        { table, does: "delete", text: spellRows(keys), compute, finish: committing("deleteRows", table, call) },
        call,
      );
    },
  };
}
