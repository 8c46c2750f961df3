import { type Command, Option } from "commander";
import { duration } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";
import { declareVc } from "./vc.ts";

const load = () => import("../commands/access.ts");

function roleOption(description: string): Option {
  return new Option("--role <role>", description).choices(["reader", "writer", "admin"]);
}

export function declareAccess(program: Command): void {
  declareVc(program);

  const token = program.command("token").description("issue, list and revoke tokens");
  reporting(token, "create", "issue a token for the virtual cluster, and print it")
    .addOption(roleOption("what it may do").makeOptionMandatory())
    .option("--expires <time>", "how long it lasts, such as 90d", duration)
    .option("--note <text>", "what it is for")
    .action(lazily(load, "createToken"));
  reporting(token, "list", "list the virtual cluster's tokens")
    .addOption(roleOption("only those with this role"))
    .action(lazily(load, "listTokens"));
  reporting(token, "revoke <id>", "revoke a token at once, by its id or by the token itself").action(
    lazily(load, "revokeToken"),
  );
  reporting(token, "rotate-key", "sign new tokens with a new key")
    .addOption(
      new Option("--overlap <time>", "how long tokens of earlier keys still work")
        .argParser(duration)
        .default(7 * 86_400_000, "7d"),
    )
    .action(lazily(load, "rotateKey"));

  reporting(program, "grant [path]", "let another virtual cluster read a path, table or module")
    .option("--table <name>", "a table, in place of a path")
    .option("--module <name>", "a module of the catalog, in place of a path")
    .option("--to <vc>", "who may read it")
    .addOption(new Option("--list", "list the grants given and received").conflicts(["table", "module", "to"]))
    .action(lazily(load, "grant"));
  reporting(program, "revoke [path]", "take a grant back")
    .option("--table <name>", "a table, in place of a path")
    .option("--module <name>", "a module of the catalog, in place of a path")
    .requiredOption("--from <vc>", "who may no longer read it")
    .action(lazily(load, "revoke"));
}
