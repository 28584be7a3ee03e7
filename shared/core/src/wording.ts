// The console's page uses this file too, so it imports nothing.

/** For messages: "1 letter", "2,000 letters". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Control and direction characters in users' data would command a terminal, or hide or reorder the text around them. */
const UNSAFE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu;

export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
