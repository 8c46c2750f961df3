import { type Command, Option } from "commander";
import { duration } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";
import { declareVc } from "./vc.ts";

const load = () => import("../commands/access.ts");

const signingIn = () => import("../commands/login.ts");

function roleOption(description: string): Option {
  return new Option("--role <role>", description).choices(["reader", "writer", "admin"]);
}

export function declareAccess(program: Command): void {
  declareVc(program);

  reporting(program, "login", "sign in to the cluster through its identity provider, in a browser")
    .option("--no-browser", "only print the link")
    .option("--print", "print the token, for psql and other clients; signs in only if there is none")
    .action(lazily(signingIn, "login"));
  reporting(program, "logout", "revoke and forget what `login` has got").action(lazily(signingIn, "logout"));
  reporting(program, "audit", "list sign-ins, grants and destructive actions, oldest first")
    .option("--since <time>", "only those of the last 12h, 30d or the like", duration)
    .addOption(new Option("--kind <kind>", "only those about access, or about data").choices(["access", "data"]))
    .action(lazily(load, "audit"));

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
