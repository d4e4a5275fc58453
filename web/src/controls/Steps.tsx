import type { Step } from '../state/question';
import { useScope } from '../state/scope';
import { limitOf, TimeLimit } from './common';
import { EventPicker } from './Events';
import { Add, Remove } from './fields';
import { PropertyFilters } from './PropertyFilters';

export function Steps({ steps, onChange }: { steps: Step[]; onChange: (steps: Step[]) => void }) {
  const { index } = useScope();
  return (
    <>
      {steps.map((step, place) => {
        const name = `step ${place + 1}`;
        const set = (change: Partial<Step>) => onChange(steps.with(place, { ...step, ...change }));
        return (
          <div className="card" role="group" aria-label={name} key={place}>
            <div className="line">
              <span className="ordinal">{place + 1}</span>
              <EventPicker
                label={`Event of ${name}`}
                value={step.event}
                onChange={(event) => set({ event })}
              />
              {place > 0 && (
                <button
                  className="icon"
                  aria-label={`Move ${name} up`}
                  title="Move up"
                  onClick={() => onChange(steps.toSpliced(place, 1).toSpliced(place - 1, 0, step))}
                >
                  ↑
                </button>
              )}
              {steps.length > 1 && (
                <Remove what={name} onClick={() => onChange(steps.toSpliced(place, 1))} />
              )}
            </div>
            <div className="row">
              <PropertyFilters
                value={step.properties}
                onChange={(properties) => set({ properties })}
              />
              {place > 0 && index.timelines && !step.within && (
                <Add onClick={() => set({ within: '1d' })}>time limit</Add>
              )}
            </div>
            {place > 0 && step.within && (
              <div className="line">
                <TimeLimit
                  label={`Time limit of ${name}`}
                  value={step.within}
                  onChange={(it) => set({ within: limitOf(it) })}
                />
                of step {place}
              </div>
            )}
          </div>
        );
      })}
      <div className="line">
        <EventPicker
          label="Add a step"
          placeholder="Add a step"
          onChange={(event) => onChange([...steps, { event }])}
        />
      </div>
    </>
  );
}
