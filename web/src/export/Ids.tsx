import { useMutation } from '@tanstack/react-query';
import { Problem } from '../shell/Problem';
import { useScope } from '../state/scope';
import { download, idsCsv } from './csv';

/** Downloads the ids of the audience. */
export function Ids() {
  const { access, index, tenant, base } = useScope();
  const { mutate, isPending, error } = useMutation({
    mutationFn: async () =>
      download(`${tenant} user ids`, await idsCsv({ ...base, generation: index.generation })),
  });
  if (!access.user_ids) {
    return (
      <p className="hint">
        To download these users’ ids, start the server with <code>--allow-user-ids</code>.
      </p>
    );
  }
  return (
    <div>
      <button disabled={isPending} onClick={() => mutate()}>
        {isPending ? 'Downloading…' : 'Download user ids'}
      </button>
      {error && <Problem error={error} />}
    </div>
  );
}
