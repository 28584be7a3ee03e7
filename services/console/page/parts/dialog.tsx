import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  readonly title: string;
  readonly isWide?: boolean;
  readonly children: ComponentChildren;
  /** The buttons that follow the one that closes. */
  readonly actions?: ComponentChildren;
  readonly closeLabel?: string;
  onClose(): void;
}

/** The focus starts on the harmless button, so that a stray Enter does nothing that cannot be undone. */
export function Dialog({ title, isWide, children, actions, closeLabel = 'Close', onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={isWide ? 'wide' : ''} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      <div class="body">{children}</div>
      <footer>
        <button type="button" autofocus onClick={() => dialog.current?.close()}>
          {closeLabel}
        </button>
        {actions}
      </footer>
    </dialog>
  );
}
