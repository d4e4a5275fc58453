import type { Response } from '../api/types';

/** What the reader of a response should know, and its figures do not show. */
export function notesOf(response: Response): string[] {
  const { results, unknown_events, not_live_reason, not_exact_reason } = response;
  const suggestions = new Map(Object.entries(response.suggestions ?? {}));
  const cut = results.find(({ groups = [], total_groups = 0 }) => total_groups > groups.length);
  return [
    ...unknown_events.map((event) => {
      const meant = suggestions.get(event);
      return `No user of this tenant did “${event}”.${meant ? ` Did you mean “${meant}”?` : ''}`;
    }),
    not_live_reason && `Not live: ${not_live_reason}.`,
    not_exact_reason && `Not exact: ${not_exact_reason}.`,
    cut &&
      `Only the ${cut.groups?.length} largest groups are here. A property filter finds any other.`,
  ].filter((note) => typeof note === 'string');
}
