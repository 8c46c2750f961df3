import type { Command } from "commander";
import { lazily, reporting } from "./action.ts";

const load = () => import("../commands/admin.ts");

export function declareAdmin(program: Command): void {
  const admin = program.command("admin").description("operate a cluster");

  reporting(admin, "status", "show the processes and the store's health").action(lazily(load, "status"));
  reporting(admin, "drain <node>", "move every replica off an extent node").action(lazily(load, "drain"));
  reporting(admin, "undrain <node>", "let an extent node hold replicas again").action(lazily(load, "undrain"));
  reporting(admin, "recover", "rebuild the metadata from the extent nodes, after its log is lost")
    .option("--force", "go on though several nodes do not answer")
    .action(lazily(load, "recover"));

  const gc = admin.command("gc").description("hold or release garbage collection");
  reporting(gc, "hold", "delete no extent until released").action(lazily(load, "hold"));
  reporting(gc, "release", "delete the extents that nothing names").action(lazily(load, "release"));
}
