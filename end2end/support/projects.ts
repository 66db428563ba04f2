import type { Bead } from "./machine";
import { seeded } from "./random";

/** A project in layers, where each task waits for up to three in earlier ones. It is the same on every run. */
export function layered(tasks: number, layers: number): Bead[] {
  const below = seeded(7);
  const inLayer = (layer: number) => {
    const [first, end] = [layer, layer + 1].map((n) => Math.ceil((n * tasks) / layers));
    return `gen-${first + below(end - first)}`;
  };
  return Array.from({ length: tasks }, (_, n) => {
    const layer = Math.floor((n * layers) / tasks);
    const far = Array.from({ length: layer > 0 ? below(3) : 0 }, () => inLayer(Math.max(0, layer - 1 - below(2))));
    const after = layer > 0 ? [...new Set([inLayer(layer - 1), ...far])] : [];
    return { id: `gen-${n}`, title: `Step ${n} of the plan, in layer ${layer + 1}`, priority: below(5), after };
  });
}
