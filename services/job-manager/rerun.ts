import type { Vertex } from "./graph.ts";

/**
 * A vertex that has to run again, the released producers that it needs, and all that has read rows which may now
 * change. They are taken out of their stages' `spent` and `exposed`.
 */
export function* toRunAgain(first: Vertex): Iterable<Vertex> {
  const pending = [{ vertex: first, inputChanges: false }];
  const takeAll = (vertices: Set<Vertex>, inputChanges: boolean): void => {
    for (const vertex of vertices) pending.push({ vertex, inputChanges });
    vertices.clear();
  };
  const takeOne = (vertices: Set<Vertex>, vertex: Vertex, inputChanges: boolean): void => {
    if (vertices.delete(vertex)) pending.push({ vertex, inputChanges });
  };
  for (const { vertex, inputChanges } of pending) {
    const { stage, index } = vertex;
    yield vertex;
    for (const { wide, producer } of stage.inputs) {
      if (wide) takeAll(producer.spent, false);
      else takeOne(producer.spent, producer.vertex(index), false);
    }
    if (stage.plan.repeatable && !inputChanges) continue;
    for (const { wide, consumer } of stage.outputs) {
      if (wide) takeAll(consumer.exposed, true);
      else takeOne(consumer.exposed, consumer.vertex(index), true);
    }
  }
}
