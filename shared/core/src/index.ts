export * from './fault.ts';
export * from './letter.ts';
export * from './record.ts';
export * from './rows.ts';
