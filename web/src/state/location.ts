import { useMemo, useSyncExternalStore } from 'react';
import { readQuestion } from './question';

function subscribe(changed: () => void) {
  addEventListener('popstate', changed);
  return () => removeEventListener('popstate', changed);
}

export function useQuestion() {
  const search = useSyncExternalStore(subscribe, () => location.search);
  return useMemo(() => readQuestion(search), [search]);
}

export function go(search: string) {
  if (search === location.search) return;
  history.pushState(null, '', search);
  dispatchEvent(new PopStateEvent('popstate'));
}
