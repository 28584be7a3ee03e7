import { resumeStream } from '@viewgate/gateway';
import { withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';
import { print, printJson } from '../../output.ts';

interface Options extends CommonOptions {
  readonly resend?: boolean;
  readonly skip?: boolean;
}

export function main(options: Options): Promise<boolean> {
  return withStreams(options, async (contexts) => {
    const verdict = options.resend ? 'resend' : options.skip ? 'skip' : undefined;
    const streams = [];
    for (const context of contexts) {
      const { name } = context.stream;
      const done = await resumeStream(context, verdict);
      streams.push({ stream: name, done });
      if (!options.json) print(`${name}: ${done.join(' ') || 'nothing waits for a person.'}`);
    }
    if (options.json) await printJson({ streams });
    return true;
  });
}
