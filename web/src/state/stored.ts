import { useMemo, useSyncExternalStore } from 'react';
import * as v from 'valibot';

function subscribe(changed: () => void) {
  addEventListener('storage', changed);
  return () => removeEventListener('storage', changed);
}

/** A value that this browser keeps, and that all its tabs share. */
export function useStored<T>(name: string, schema: v.GenericSchema<T>) {
  const key = `sparse-index.${name}`;
  const text = useSyncExternalStore(subscribe, () => localStorage.getItem(key));
  const value = useMemo(() => {
    const read = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text);
    return read.success ? read.output : undefined;
  }, [text, schema]);
  const store = (next: T) => {
    localStorage.setItem(key, JSON.stringify(next));
    dispatchEvent(new StorageEvent('storage'));
  };
  return [value, store] as const;
}

const SavedViews = v.array(
  v.object({ name: v.string(), search: v.pipe(v.string(), v.startsWith('?')) }),
);

export const useSavedViews = () => useStored('views', SavedViews);
