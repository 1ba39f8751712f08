// Rewrites the built-in catalog from a catalog folder: tsx scripts/catalog.ts --catalog DIR
// It keeps the table's `sources`, so bring those up to date by hand.
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { loadCatalog } from '../cli/catalog.ts';
import { toTable } from '../shared/catalog/table.ts';

const TABLE = new URL('../shared/catalog/us-east-1.json', import.meta.url);

const { catalog: folder } = parseArgs({ options: { catalog: { type: 'string' } } }).values;
if (!folder) throw new Error('usage: tsx scripts/catalog.ts --catalog DIR');
const { sources } = JSON.parse(readFileSync(TABLE, 'utf8'));
writeFileSync(TABLE, `${JSON.stringify({ sources, ...toTable(await loadCatalog(folder)) }, null, 1)}\n`);
