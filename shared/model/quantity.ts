const QUANTITY = /^\+?(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const BINARY_SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL_EXPONENTS: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const MAX_LENGTH = 64;
/** Kubernetes caps a quantity here too. */
const MAX_AMOUNT = 2 ** 63;

/**
 * A Kubernetes quantity in the units of `Resources`, rounded up as kube-scheduler rounds it.
 * Throws a RangeError for anything else, negative amounts included.
 */
export function parseQuantity(resource: string, text: string | number): number {
  const written = String(text).trim();
  const match = written.length <= MAX_LENGTH ? QUANTITY.exec(written) : null;
  if (!match) {
    const quoted = JSON.stringify(written.slice(0, MAX_LENGTH));
    throw new RangeError(
      /^-[\d.]/.test(written) ? `${quoted} is negative` : `${quoted} is not a quantity such as 500m, 2 or 512Mi`,
    );
  }
  const [, whole = '', fraction = '', binary, decimal = '', power = '0'] = match;
  const exponent = (DECIMAL_EXPONENTS[decimal] ?? Number(power)) - fraction.length + (resource === 'cpu' ? 3 : 0);
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * (BINARY_SUFFIXES.indexOf(binary) + 1) : 0);
  const scale = 10n ** BigInt(Math.abs(exponent));
  return Math.min(Number(exponent >= 0 ? digits * scale : (digits + scale - 1n) / scale), MAX_AMOUNT);
}

function isBytes(resource: string): boolean {
  return resource === 'memory' || resource.endsWith('storage') || resource.startsWith('hugepages-');
}

/** The shortest exact way to write a whole amount. A fraction is rounded up first. */
export function formatQuantity(resource: string, amount: number): string {
  const whole = BigInt(Math.ceil(amount));
  if (resource === 'cpu') return whole % 1000n === 0n ? `${whole / 1000n}` : `${whole}m`;
  if (whole === 0n || !isBytes(resource)) return `${whole}`;
  const units = [
    ...BINARY_SUFFIXES.map((suffix, index) => ({ suffix, size: 1024n ** BigInt(index + 1) })),
    ...['k', 'M', 'G', 'T'].map((suffix, index) => ({ suffix, size: 1000n ** BigInt(index + 1) })),
  ];
  return units
    .filter(({ size }) => whole % size === 0n)
    .map(({ suffix, size }) => `${whole / size}${suffix}`)
    .reduce((best, text) => (text.length < best.length ? text : best), `${whole}`);
}
