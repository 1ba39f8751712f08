import type { Draft } from '../cluster/draft.ts';
import type { Host } from '../cluster/node.ts';
import { leftOn } from '../rules/resources.ts';
import type { Group } from './demand.ts';

/** Hosts in the order in which they are tried, with a quick way past those that are too full. They may only fill up. */
export class HostRow {
  readonly hosts: readonly Host[];
  readonly #draft: Draft;
  /** At least what each host has left. */
  readonly #cpu: Float64Array;
  readonly #memory: Float64Array;

  constructor(hosts: readonly Host[], draft: Draft) {
    this.hosts = hosts;
    this.#draft = draft;
    this.#cpu = new Float64Array(hosts.length).fill(Infinity);
    this.#memory = this.#cpu.slice();
  }

  /** The first index from `start` at which `accepts` holds, or the row's length. */
  seek(start: number, { shape }: Group, accepts: (host: Host) => boolean): number {
    const { cpu = 0, memory = 0 } = shape.requests;
    const [cpuLeft, memoryLeft, { hosts }] = [this.#cpu, this.#memory, this];
    for (let at = start; at < hosts.length; at++) {
      if ((cpuLeft[at] ?? 0) < cpu || (memoryLeft[at] ?? 0) < memory) continue;
      const host = hosts[at];
      if (!host || accepts(host)) return at;
      const hasSlot = leftOn(host, this.#draft, 'pods') >= 1;
      cpuLeft[at] = hasSlot ? Math.max(0, leftOn(host, this.#draft, 'cpu')) : -1;
      memoryLeft[at] = Math.max(0, leftOn(host, this.#draft, 'memory'));
    }
    return hosts.length;
  }
}
