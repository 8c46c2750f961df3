// A continuous job's script: statements that run at each start, and a last one that is followed.
import { notIncremental } from "#lib/errors/codes/continuous.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";

export function checkFollowable(statements: readonly ParsedStatement[], source: Source): void {
  const refuse = ({ span }: ParsedStatement, reason: string, hint: string): never => {
    throw Object.assign(notIncremental(reason).hinting(hint), { place: placeOf(source, span) });
  };
  const last = statements.at(-1);
  if (!last) throw notIncremental("the script is empty");
  for (const statement of statements.slice(0, -1)) {
    const { command, makesTemporary, control } = statement;
    if (/^(?:CREATE|SET|USE|REFERENCE)/.test(command) && !makesTemporary && !control) continue;
    refuse(
      statement,
      `${makesTemporary ? "what is temporary would be gone" : `${command} would run again`} after a restart`,
      "only the last statement is followed, and those before it may only CREATE and SET",
    );
  }
  if (!/^(?:SCRIPT|DO|INSERT)$/.test(last.command))
    refuse(last, `the last statement is ${last.command}`, "end the script with INSERT INTO a table SELECT ...");
}
