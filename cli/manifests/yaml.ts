import { type Document, LineCounter, parseAllDocuments, visit } from 'yaml';
import { InputError } from '../../shared/kubernetes/input-error.ts';

const MAX_ALIAS_USES = 10_000;

/** `1.10` and `012345678901` lose digits as numbers, so they stay as written until a schema says what they are. */
function keepSpelling(document: Document): void {
  visit(document, {
    Scalar(_key, scalar) {
      const converted = typeof scalar.value === 'number' || typeof scalar.value === 'boolean';
      if (converted && String(scalar.value) !== scalar.source) scalar.value = scalar.source;
    },
  });
}

/** Each document's value, and the line on which it starts. */
export function parseYaml(text: string, file: string): { value: unknown; line: number }[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent' });
  return documents.map((document) => {
    const [error] = document.errors;
    if (error) {
      const { line, col } = lineCounter.linePos(error.pos[0]);
      throw new InputError({
        file,
        field: `line ${line}, column ${col}`,
        message: `is not valid YAML: ${error.message}`,
      });
    }
    const { line } = lineCounter.linePos((document.contents ?? document).range[0]);
    try {
      keepSpelling(document);
      return { value: document.toJS({ maxAliasCount: MAX_ALIAS_USES }), line };
    } catch (cause) {
      throw new InputError({ file, field: `line ${line}`, message: `is not valid YAML: ${(cause as Error).message}` });
    }
  });
}
