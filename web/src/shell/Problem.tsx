import { ApiError, hasCode } from '../api/client';
import { capital } from '../figures/text';

const TITLES: Record<string, string> = {
  not_built: 'This index cannot answer that',
  forbidden: 'You may not see this',
  window_past_horizon: 'These dates are before the index begins',
  too_much_work: 'That is too much to answer at once',
  unreachable: 'No connection',
};

const ADVICE: Record<string, string> = {
  forbidden: 'Choose another tenant, or sign in with another token.',
  unreachable: 'Check that “sparse-index serve” is running. ',
};

export function Problem({ error, onRetry }: { error: Error; onRetry?: () => void }) {
  const code = error instanceof ApiError ? error.code : '';
  const isLasting = hasCode(
    error,
    'not_built',
    'forbidden',
    'window_past_horizon',
    'invalid_request',
  );
  return (
    <div className={isLasting ? 'notice' : 'notice bad'} role={isLasting ? 'status' : 'alert'}>
      <strong>{TITLES[code] ?? 'There is no answer'}</strong>
      <p>
        {capital(error.message)}. {ADVICE[code]}
      </p>
      {onRetry && !isLasting && <button onClick={() => onRetry()}>Try again</button>}
    </div>
  );
}
