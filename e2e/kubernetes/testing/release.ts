import { X509Certificate } from "node:crypto";
import { Agent } from "node:https";
import { join } from "node:path";
import { OrreryClient } from "#lib/client/index.ts";
import { sendThrough } from "#lib/http/request.ts";
import { attempt, checkout, get, helm, kubectl, list, restrictedNamespace, run } from "./commands.ts";
import { portForward } from "./port-forward.ts";

export const chart = "charts/orrery";

function imageUnderTest() {
  const [, repository, tag] = /^(.+):([^:/]+)$/.exec(process.env.IMAGE ?? "") ?? [];
  if (!tag) throw new Error("set IMAGE to REPOSITORY:TAG, an image of this checkout that the cluster can pull");
  return { repository, tag };
}

/** A release of the chart, in a namespace of the same name. The name must hold "orrery". */
export class Release {
  readonly namespace: string;

  constructor(
    readonly name: string,
    private readonly values = {},
  ) {
    this.namespace = name;
  }

  kubectl(...args: string[]) {
    return kubectl("-n", this.namespace, ...args);
  }

  /** `helm("rollback", "--wait")` */
  helm(command: string, ...args: string[]) {
    return helm(command, this.name, ...args, "-n", this.namespace);
  }

  /** Installs or upgrades, and waits. Values that were given earlier are forgotten. */
  async install(values = {}, ...flags: string[]) {
    await restrictedNamespace(this.namespace);
    const args = ["upgrade", "--install", "--reset-values", "--wait", "--timeout", "8m"];
    return this.withValues([...args, ...flags], values);
  }

  render(values = {}, ...flags: string[]) {
    return this.withValues(["template", ...flags], values);
  }

  pods(component: string) {
    const labels = `app.kubernetes.io/instance=${this.name},app.kubernetes.io/component=${component}`;
    return list("pods", "-n", this.namespace, "-l", labels);
  }

  /** The operator's. */
  async token() {
    const { data } = await get(`secret/${this.name}-tokens`, "-n", this.namespace);
    return Buffer.from(data.operator, "base64").toString();
  }

  /** Makes this process trust the release's authority. Returns the services' certificate. */
  async trust() {
    const { data } = await get(`secret/${this.name}-services-tls`, "-n", this.namespace);
    sendThrough(new Agent({ ca: Buffer.from(data["ca.crt"], "base64") }));
    return new X509Certificate(Buffer.from(data["tls.crt"], "base64"));
  }

  /** Reaches the frontend as the operator. Call `close` when done. */
  async connect() {
    const token = await this.token();
    const service = `service/${this.name}-frontend`;
    const [{ appProtocol }] = (await get(service, "-n", this.namespace)).spec.ports;
    const { url, close } = await portForward(this.namespace, service, "http");
    const server = url.replace("http", appProtocol);
    const env = { ORRERY_SERVER: server, ORRERY_TOKEN: token };
    if (appProtocol === "https") await this.trust();
    const program = join(checkout, "bin/orrery");
    return {
      server,
      token,
      close,
      client: new OrreryClient({ server, token, persistMs: 90_000 }),
      /** Runs the command, gives what it printed, and throws if it failed. */
      orrery: (...args: string[]) => run(program, args, { env }),
      /** Gives `status`, `stdout` and `stderr`. */
      tryOrrery: (args: string[], { token: other = token, input = "" } = {}) =>
        attempt(program, args, { input, env: { ...env, ORRERY_TOKEN: other } }),
    };
  }

  private withValues(args: string[], values) {
    const all = { ...this.values, ...values, image: { ...imageUnderTest(), ...values.image } };
    return run("helm", [...args, this.name, chart, "-n", this.namespace, "-f", "-"], { input: JSON.stringify(all) });
  }
}

export type Frontend = Awaited<ReturnType<Release["connect"]>>;

/** The one that is installed before any test runs. A test leaves it as it found it. */
export const release = new Release("orrery");
