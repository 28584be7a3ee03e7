// References to the environment, such as ${NAME} and ${NAME:-fallback}. One more $ in front makes one plain text.

const REFERENCE = /\$?\$\{[A-Za-z_]\w*(?::-[^}\n]*)?\}/g;

/** From Unicode's private use area, so that no real config holds it. */
const STAND_IN = '\uE000';
const STAND_INS = new RegExp(`${STAND_IN}+(\\d+)${STAND_IN}`, 'g');

export interface Shielded {
  readonly text: string;
  /** Replaces each stand-in by what `fill` makes of its reference. */
  restore(text: string, fill: (reference: string) => string): string;
}

/** Stand-ins of the same length keep `[${BROKER}]` valid YAML, and keep what a variable holds from being read as YAML. */
export function shieldReferences(source: string): Shielded {
  const references: string[] = [];
  return {
    text: source.replace(
      REFERENCE,
      (reference) => `${String(references.push(reference) - 1).padStart(reference.length - 1, STAND_IN)}${STAND_IN}`,
    ),
    restore: (text, fill) => text.replace(STAND_INS, (_, index: string) => fill(references[Number(index)] ?? '')),
  };
}

export function escapeReferences(text: string): string {
  return text.replace(REFERENCE, '$$$&');
}
