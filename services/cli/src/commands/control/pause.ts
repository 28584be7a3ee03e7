import { pauseStream } from '@viewgate/gateway';
import { withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';
import { print, printJson } from '../../output.ts';

export function main(options: CommonOptions): Promise<boolean> {
  return withStreams(options, async (contexts) => {
    await Promise.all(contexts.map(pauseStream));
    const paused = contexts.map(({ stream }) => stream.name);
    if (options.json) await printJson({ paused });
    else print(...paused.map((name) => `${name}: paused. Go on with \`viewgate resume --stream ${name}\`.`));
    return true;
  });
}
