import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ErrorBody, Hold, Overview } from '../src/admin/api.ts';
import { errorBodyOf, post } from './client.ts';
import { Dialog } from './parts/dialog.tsx';
import { Code, Prose, Trouble } from './parts/text.tsx';
import { refreshAll } from './use-poll.ts';

interface Control {
  readonly label: string;
  readonly command: 'pause' | 'resume';
  readonly verdict?: 'resend' | 'skip';
  /** A verdict has none: what it does depends on the hold, whose fix tells. */
  readonly effect?: string;
  readonly risk?: string;
}

const PAUSE: Control = {
  label: 'Pause',
  command: 'pause',
  effect:
    'Every member finishes its block and stops reading, even across restarts. Records wait in Kafka for as long as its retention keeps them.',
};
const RESUME: Control = { label: 'Resume', command: 'resume', effect: 'Every member reads on from where it stopped.' };
const RESEND: Control = {
  label: 'Resend',
  command: 'resume',
  verdict: 'resend',
  risk: 'Rows that already arrived may count twice, in the table and in every view. This cannot be undone.',
};
const SKIP: Control = {
  label: 'Skip',
  command: 'resume',
  verdict: 'skip',
  risk: 'Rows that had not arrived will be missing, and get no letter. This cannot be undone.',
};

export function Controls({ overview: { stream, holds, isPaused } }: { overview: Overview }): JSX.Element {
  const [chosen, setChosen] = useState<Control>();
  const doubts = holds.filter(({ kind }) => kind === 'judgement');
  const offered = doubts.length > 0 ? [RESEND, SKIP] : [isPaused ? RESUME : PAUSE];
  return (
    <div class="buttons">
      {offered.map((control, at) => (
        <button key={at} type="button" class={control === RESUME ? 'primary' : ''} onClick={() => setChosen(control)}>
          {control.label}…
        </button>
      ))}
      {chosen && <Confirmation stream={stream} control={chosen} doubts={doubts} onClose={() => setChosen(undefined)} />}
    </div>
  );
}

interface Props {
  readonly stream: string;
  readonly control: Control;
  /** The holds that a verdict would release. */
  readonly doubts: readonly Hold[];
  onClose(): void;
}

function Confirmation({ stream, control, doubts, onClose }: Props): JSX.Element {
  const { label, command, verdict, effect, risk } = control;
  const [step, setStep] = useState<{ isBusy?: boolean; done?: string[]; error?: ErrorBody }>({});
  const go = async (): Promise<void> => {
    setStep({ isBusy: true });
    await post<{ done: string[] }>(`/${stream}/${command}`, { verdict }).then(setStep, (error: unknown) =>
      setStep({ error: errorBodyOf(error) }),
    );
    refreshAll();
  };
  const isAsking = !step.done && !step.isBusy;
  return (
    <Dialog
      title={`${label}: ${stream}`}
      onClose={onClose}
      closeLabel={isAsking ? 'Cancel' : 'Close'}
      actions={
        isAsking && (
          <button type="button" class={risk ? 'danger' : 'primary'} onClick={go}>
            {label}
          </button>
        )
      }
    >
      {isAsking && effect && <p>{effect}</p>}
      {isAsking &&
        verdict &&
        doubts.map(({ code, message, fix = '' }) => <Prose key={code} text={`${message} ${fix}`} />)}
      {isAsking && risk && <p class="notice bad">{risk}</p>}
      {isAsking && <Code text={`viewgate ${command} --stream ${stream}${verdict ? ` --${verdict}` : ''}`} />}
      <div role="status">
        {step.isBusy && <p>Waiting for every member to finish its block…</p>}
        {step.done && <p class="notice good">{step.done.join(' ') || 'Nothing was waiting for a person.'}</p>}
      </div>
      {step.isBusy && <progress />}
      {step.error && <Trouble error={step.error} />}
    </Dialog>
  );
}
