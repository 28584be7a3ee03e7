import { styleText } from 'node:util';

const WIDTH = 116;

export function figure(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

export function heading(text: string): void {
  console.log(`\n${styleText('bold', text)}`);
}

export function say(text: string, colour?: 'dim' | 'green' | 'yellow'): void {
  const line = text.length > WIDTH ? `${text.slice(0, WIDTH - 1)}…` : text;
  console.log(`  ${colour ? styleText(colour, line) : line}`);
}
