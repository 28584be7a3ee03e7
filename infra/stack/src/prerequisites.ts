import { execa } from 'execa';

const PREREQUISITES = {
  java: {
    probe: ['java', '--version'],
    accepts: /^\S+ (1[7-9]|[2-9]\d)\b/m,
    name: 'Java 17 or later',
    debian: 'default-jre-headless',
    brew: 'openjdk@17',
  },
  maven: { probe: ['mvn', '--version'], accepts: /Apache Maven/, name: 'Maven', debian: 'maven', brew: 'maven' },
  python: {
    probe: ['python3', '-m', 'pip', '--version'],
    accepts: /python 3\.(9|\d\d)/,
    name: 'Python 3.9 or later, with pip',
    debian: 'python3-pip',
    brew: 'python',
  },
} as const;

export type Prerequisite = keyof typeof PREREQUISITES;

/** Throws one error that says how to install all that is missing. */
export async function requireInstalled(...needed: readonly Prerequisite[]): Promise<void> {
  const found = await Promise.all(needed.map(isInstalled));
  const missing = needed.filter((_, index) => !found[index]).map((key) => PREREQUISITES[key]);
  if (missing.length === 0) return;
  throw new Error(
    [
      `The local stack needs ${missing.map(({ name }) => name).join('; ')}.`,
      `  Debian, Ubuntu: sudo apt-get install ${missing.map(({ debian }) => debian).join(' ')}`,
      `  macOS:          brew install ${missing.map(({ brew }) => brew).join(' ')}`,
    ].join('\n'),
  );
}

async function isInstalled(key: Prerequisite): Promise<boolean> {
  const [file, ...args] = PREREQUISITES[key].probe;
  const { failed, stdout } = await execa(file, args, { reject: false });
  return !failed && PREREQUISITES[key].accepts.test(stdout);
}
