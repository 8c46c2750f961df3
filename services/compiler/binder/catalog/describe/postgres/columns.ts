// How a table of pg_catalog is written down.
import type { Cell } from "../listing.ts";
import { fixedOids, type PgObjects } from "./objects.ts";

export type Row = Readonly<Record<string, Cell>>;

/** A column is `name[:type][=value]`. Its type is text unless it says otherwise, and a row that leaves it out has the value. */
export interface PgTable {
  readonly columns: string;
  rows?(objects: PgObjects): Row[];
}

export const flags = (names: string): string => names.replace(/\S+/g, "$&:boolean=false");
export const oids = (names: string): string => names.replace(/\S+/g, "$&:oid=0");
export const owned = (name: string): string => `${name}:oid=${fixedOids.owner}`;
export const list = (numbers: readonly number[]): string => `[${numbers}]`;
export const userOf = ({ binding }: PgObjects): Cell => binding.session?.user;
