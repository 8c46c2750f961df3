// The program of the pods that call the API server: the operator, and the chart's tasks.
import { KubeClient } from "#services/scheduler/kubernetes/client.ts";
import { start } from "#services/scheduler/kubernetes/main.ts";
import { givenConfig, variable } from "./environment.ts";
import { exitOnSigterm, runNamed, serve } from "./run.ts";
import { locate } from "./tasks/locate.ts";
import { drainLeavers, undrainStayers } from "./tasks/resize.ts";
import { loadSamples } from "./tasks/samples.ts";
import { ensureCertificates, ensureSecrets } from "./tasks/secrets.ts";
import { frontendOf, type SetupConfig } from "./tasks/setup.ts";

function task<Config>(work: (config: Config) => Promise<void>): () => Promise<void> {
  return () => {
    exitOnSigterm(1);
    return work(givenConfig());
  };
}

runNamed({
  scheduler: () => serve(start),
  "task:locate": task(locate),
  "task:prepare": task(async (config: SetupConfig) => {
    const kube = new KubeClient();
    // First, while the tokens are still those of the running pods.
    await drainLeavers(kube, config);
    await ensureSecrets(kube, config);
    await ensureCertificates(kube, config);
  }),
  "task:settle": task(async (config: SetupConfig) => {
    const client = frontendOf(config, variable("ORRERY_TOKEN"));
    await undrainStayers(client, config.extentNodes);
    if (config.samples) await loadSamples(client, config.samples);
  }),
});
