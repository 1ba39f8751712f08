interface Priced {
  readonly offers: readonly { readonly room: ArrayLike<number>; readonly cost: number }[];
  readonly dims: number;
}

const EPSILON = 1e-9;

/**
 * What a unit of each resource would cost if pods could be poured into nodes: the rates that put the highest price on
 * `wanted` while no offer's room is worth more than its cost. It is a linear program with a column per resource.
 */
export function resourceRates({ offers, dims }: Priced, wanted: readonly number[]): Float64Array {
  // One row per offer and one for the objective. Each is `row[dims] - sum(row[column] * variable[column])`.
  const width = dims + 1;
  const goal = offers.length;
  const table = new Float64Array((goal + 1) * width);
  for (let row = 0; row < goal; row++) {
    const { room, cost } = offers[row]!;
    for (let dim = 0; dim < dims; dim++) table[row * width + dim] = Math.min(1, room[dim]! / (wanted[dim]! || 1));
    table[row * width + dims] = cost;
  }
  for (let dim = 0; dim < dims; dim++) table[goal * width + dim] = wanted[dim]! > 0 ? -1 : 0;

  // The resource that each row and column stands for, or -1 for an offer's slack.
  const rowDims = new Int32Array(goal).fill(-1);
  const columnDims = new Int32Array(dims).map((_, dim) => dim);
  for (let pivots = 0; pivots < goal + 4 * dims; pivots++) {
    let column = 0;
    while (column < dims && table[goal * width + column]! > -EPSILON) column++;
    const row = column < dims ? tightestRow(table, width, column) : -1;
    if (row < 0) break;
    pivot(table, width, row, column);
    const entering = columnDims[column]!;
    columnDims[column] = rowDims[row]!;
    rowDims[row] = entering;
  }
  const rates = new Float64Array(dims);
  for (let row = 0; row < goal; row++) {
    const dim = rowDims[row]!;
    if (dim >= 0) rates[dim] = Math.max(0, table[row * width + dims]!) / wanted[dim]!;
  }
  return rates;
}

function tightestRow(table: Float64Array, width: number, column: number): number {
  let tightest = -1;
  let least = Infinity;
  for (let row = 0; (row + 1) * width < table.length; row++) {
    const cell = table[row * width + column]!;
    const limit = table[(row + 1) * width - 1]! / cell;
    if (cell > EPSILON && limit < least) {
      least = limit;
      tightest = row;
    }
  }
  return tightest;
}

function pivot(table: Float64Array, width: number, row: number, column: number): void {
  const start = row * width;
  const divisor = table[start + column]!;
  table[start + column] = 1;
  for (let at = 0; at < width; at++) table[start + at]! /= divisor;
  for (let other = 0; other < table.length; other += width) {
    if (other === start) continue;
    const factor = table[other + column]!;
    table[other + column] = 0;
    for (let at = 0; at < width; at++) table[other + at]! -= factor * table[start + at]!;
  }
}
