// What in a job can give other rows than before although two runs in a row agree.
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { readPackage } from "#lib/user-code/package.ts";

const clockOrChance = /\b(?:Date\.now|new Date\(\s*\)|performance\.now|Math\.random|randomUUID)/;

export function whyUnrepeatable({ code, stages }: JobPlan, text: string): string | undefined {
  for (const packaged of Object.values(code?.modules ?? {})) {
    const { sourcesContent } = JSON.parse(readPackage(packaged, "a module").sourceMap);
    const call = clockOrChance.exec(sourcesContent.join("\n"));
    if (call) return `its code uses ${call[0]}`;
  }
  // The compiler adds limits of its own, which change no result.
  const takesAny =
    /\b(?:LIMIT|FETCH|TOP)\b/i.test(text) &&
    stages.some(({ operators }) => operators.some((line) => /^\s*limit /.test(line)));
  return takesAny ? "it has a limit without an order, which may take any rows" : undefined;
}

/** Such a query reads the whole catalog as it is now. */
export function describesCatalog(script: string): boolean {
  return /\b(?:information_schema|pg_[a-z]+|usql\.[a-z])/i.test(script);
}
