import { release } from "./release.ts";

/** The release stays afterwards, to be looked at. With REUSE=1, one that is there is taken as it is. */
export default async function setUp() {
  // The tests delete pods, so the cluster must be one that was named for them.
  if (!process.env.KUBECONFIG) throw new Error("set KUBECONFIG to a cluster that the tests may change");
  if (!process.env.REUSE) await release.install();
}
