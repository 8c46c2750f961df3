// What an editor asks about a script that is being typed. Positions count UTF-16 units.
import * as z from "zod/mini";
import { scriptSchema } from "../cluster/job.ts";

export const assistRequestSchema = z.extend(scriptSchema, {
  wants: z.enum(["diagnostics", "completions", "hover"]),
  /** Of the cursor. */
  offset: z.optional(z.int().check(z.gte(0))),
});
export type AssistRequest = z.infer<typeof assistRequestSchema>;

const span = { start: z.int(), end: z.int() };

const diagnosticSchema = z.object({
  ...span,
  severity: z.enum(["error", "warning"]),
  code: z.optional(z.string()),
  message: z.string(),
});
export type Diagnostic = z.infer<typeof diagnosticSchema>;

const suggestionSchema = z.object({
  /** As it must be written, with any quotes. */
  text: z.string(),
  kind: z.enum(["column", "table", "variable", "function", "database", "type", "keyword"]),
  detail: z.optional(z.string()),
});
export type Suggestion = z.infer<typeof suggestionSchema>;

export const assistanceSchema = z.object({
  diagnostics: z.optional(z.array(diagnosticSchema)),
  /** Each could take the place of that part of the script. The likeliest kinds come first. */
  completions: z.optional(z.object({ ...span, suggestions: z.array(suggestionSchema) })),
  /** Plain text about that part. */
  hover: z.optional(z.object({ ...span, text: z.string() })),
});
export type Assistance = z.infer<typeof assistanceSchema>;
