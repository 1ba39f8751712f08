import type { Packing, PackingProblem, Pattern } from './problem.ts';

/** Gives each item nodes of its own, of the bin that costs the least per pod. */
export function pack({ bins, items, caps, budgets }: PackingProblem): Packing {
  const unspent = [...budgets];
  const patterns: Pattern[] = [];
  const leftover = items.map(({ needs, count, allowed }, item) => {
    const cap = Math.min(...caps.filter((each) => each.items.includes(item)).map((each) => each.most));
    let left = count;
    while (left > 0) {
      let best = { bin: -1, pods: 0, each: Infinity };
      bins.forEach(({ price, room, spends }, bin) => {
        if (!allowed[bin] || spends.some((amount, budget) => amount > 0 && amount > (unspent[budget] ?? 0))) return;
        const pods = Math.min(left, cap, ...needs.map((need, k) => (need ? Math.floor((room[k] ?? 0) / need) : left)));
        if (pods > 0 && price / pods < best.each) best = { bin, pods, each: price / pods };
      });
      if (best.bin < 0) break;
      bins[best.bin]?.spends.forEach((amount, budget) => {
        unspent[budget] = (unspent[budget] ?? 0) - amount;
      });
      patterns.push({ bin: best.bin, copies: 1, contents: [{ item, count: best.pods }] });
      left -= best.pods;
    }
    return left;
  });
  return { patterns, leftover };
}
