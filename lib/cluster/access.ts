// Who may do what.

import * as z from "zod/mini";
import { isRemote, shownPath } from "../connectors/paths.ts";

/** Each includes those before it. A reader runs queries, a writer changes data, an admin issues tokens and grants. */
export const userRoles = ["reader", "writer", "admin"] as const;
export type UserRole = (typeof userRoles)[number];

export const defaultVc = "default";

export const vcNamePattern = /^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$/;

export const vcNameSchema = z
  .string()
  .check(z.regex(vcNamePattern, "use up to 40 lower-case letters, digits and inner hyphens"), z.maxLength(40));

export const tokenInfoSchema = z.object({
  id: z.string(),
  vc: z.string(),
  role: z.enum(userRoles),
  note: z.optional(z.string()),
  /** Who got it by signing in. */
  user: z.optional(z.string()),
  /** The key that signed it. */
  key: z.string(),
  issued: z.number(),
  expires: z.number(),
  revoked: z.optional(z.number()),
});
export type TokenInfo = z.infer<typeof tokenInfoSchema>;

/** Lets another virtual cluster read a path and all under it as `/vc/OWNER/path`, or a table or module as `OWNER.name`. */
export const grantSchema = z.object({ kind: z.enum(["path", "table", "module"]), name: z.string(), to: vcNameSchema });
export type Grant = z.infer<typeof grantSchema>;

/** How messages name a path in a virtual cluster. */
export function describePath(vc: string, path: string): string {
  return isRemote(path) ? shownPath(path) : `orrery://${vc}${path}`;
}
