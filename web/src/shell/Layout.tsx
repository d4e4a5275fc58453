import { type ReactNode, useState } from 'react';
import { Dates } from '../controls/Dates';

/** A view's controls, beside its dates and results. On a phone, they fold away above them. */
export function Layout({ controls, children }: { controls?: ReactNode; children: ReactNode }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <div className="layout">
      {controls && (
        <>
          <button className="fold" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
            {isOpen ? 'Hide the choices' : 'Change the question'}
          </button>
          <div className="controls">{controls}</div>
        </>
      )}
      <div className="results">
        <Dates />
        {children}
      </div>
    </div>
  );
}
