import { keepPreviousData, QueryClient, useQuery } from '@tanstack/react-query';
import { ask, call, hasCode } from './client';
import type { Access, Active, Request, Response, Status, Tenants } from './types';

const POLL_MS = 5000;

const mayPass = (error: unknown) => hasCode(error, 'unreachable', 'store_unavailable');

export const queries = new QueryClient({
  defaultOptions: {
    // A server on loopback answers when the browser is offline.
    mutations: { networkMode: 'always' },
    queries: {
      networkMode: 'always',
      structuralSharing: false,
      retry: false,
      staleTime: Infinity,
      refetchInterval: ({ state }) => mayPass(state.error) && POLL_MS,
    },
  },
});

export const useStatus = () =>
  useQuery({
    queryKey: ['status'],
    queryFn: ({ signal }) => call<Status>('status', signal),
    staleTime: 0,
    // A status that has not changed redraws nothing.
    structuralSharing: true,
    refetchOnWindowFocus: ({ state }) => !hasCode(state.error, 'unauthorized'),
    refetchInterval: ({ state }) => !hasCode(state.error, 'unauthorized') && POLL_MS,
  });

export const useAccess = () =>
  useQuery({ queryKey: ['access'], queryFn: ({ signal }) => call<Access>('access', signal) });

/** The tenants whose id has this text, largest first. */
export const useTenants = (index: Active, search: string, enabled = true) =>
  useQuery({
    queryKey: ['tenants', index.generation, search],
    queryFn: ({ signal }) =>
      call<Tenants>(`tenants?${new URLSearchParams({ search, limit: '50' })}`, signal),
    placeholderData: keepPreviousData,
    enabled,
  });

/**
 * Answers the requests from the index's generation. The last answer stays until the next is there,
 * so it comes with the `context` that it was asked in.
 */
export function useAnswers<Context>(
  index: Active,
  requests: Request[],
  context: Context,
  liveEveryMs = POLL_MS,
) {
  const { generation, live } = index;
  return useQuery({
    queryKey: ['answers', generation, requests, context],
    queryFn: async ({ signal }): Promise<{ responses: Response[]; context: Context }> => {
      try {
        const pinned = requests.map((request) => ({ ...request, generation }));
        return { responses: await ask(pinned, signal), context };
      } catch (error) {
        // The new status moves the whole page on, to the new generation or to the sign-in.
        if (hasCode(error, 'generation_mismatch', 'unauthorized')) {
          await queries.refetchQueries({ queryKey: ['status'] }, { cancelRefetch: false });
        }
        throw error;
      }
    },
    enabled: requests.length > 0,
    placeholderData: keepPreviousData,
    staleTime: live ? liveEveryMs : Infinity,
    refetchInterval: ({ state }) =>
      state.error ? mayPass(state.error) && POLL_MS : Boolean(live) && liveEveryMs,
  });
}
