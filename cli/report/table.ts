import { stripVTControlCharacters } from 'node:util';

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => string;
  readonly right?: boolean;
}

/** The heading line, then a line for each row. */
export function tableLines<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string[] {
  const padded = columns.map(({ title, cell, right }) => {
    const cells = [title, ...rows.map(cell)].map((text) => ({ text, width: stripVTControlCharacters(text).length }));
    const widest = Math.max(...cells.map(({ width }) => width));
    return cells.map(({ text, width }) =>
      right ? ' '.repeat(widest - width) + text : text + ' '.repeat(widest - width),
    );
  });
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    padded
      .map((cells) => cells[line])
      .join('  ')
      .trimEnd(),
  );
}
