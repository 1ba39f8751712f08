import type { Catalog } from '../model/catalog.ts';
import { fromTable } from './table.ts';
import table from './us-east-1.json' with { type: 'json' };

let catalog: Catalog | undefined;

/** us-east-1, for use without AWS. The table states its dates and sources; `scripts/catalog.ts` writes it. */
export function builtInCatalog(): Catalog {
  catalog ??= fromTable(table);
  return catalog;
}
