import type { ReactNode } from 'react';
import { Dates } from '../controls/Dates';

/** A view's controls, beside its dates and results. */
export function Layout({ controls, children }: { controls?: ReactNode; children: ReactNode }) {
  return (
    <div className="layout">
      {controls && <div className="controls">{controls}</div>}
      <div className="results">
        <Dates />
        {children}
      </div>
    </div>
  );
}
