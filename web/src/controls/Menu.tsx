import { type ReactNode, useRef } from 'react';

/** Opens below its label. A choice, Escape or a move elsewhere closes it. */
export function Menu(props: { label: string; name?: string; children: ReactNode }) {
  const summary = useRef<HTMLElement>(null);
  function close(menu: HTMLDetailsElement) {
    menu.open = false;
    summary.current?.focus();
  }
  return (
    <details
      className="menu"
      onKeyDown={({ key, currentTarget }) => key === 'Escape' && close(currentTarget)}
      onClick={({ target, currentTarget }) => {
        if ((target as Element).closest('.choices > button, a')) close(currentTarget);
      }}
      onBlur={({ currentTarget, relatedTarget }) => {
        if (!currentTarget.contains(relatedTarget)) currentTarget.open = false;
      }}
    >
      <summary ref={summary} aria-label={props.name}>
        {props.label}
      </summary>
      {/* Safari gives no focus to a clicked button, so this takes it. */}
      <div className="choices" tabIndex={-1}>
        {props.children}
      </div>
    </details>
  );
}
