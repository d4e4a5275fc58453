import type { Failure, Request, Response, Result } from './types';

/** An error of the API, or with the code `unreachable` the lack of an answer. */
export class ApiError extends Error {
  readonly code: string;

  constructor({ code, message }: Failure['error']) {
    super(message);
    this.code = code;
  }
}

export const hasCode = (error: unknown, ...codes: string[]) =>
  error instanceof ApiError && codes.includes(error.code);

const TOKEN = 'sparse-index.token';

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (text: string) => sessionStorage.setItem(TOKEN, text),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export async function call<T>(route: string, signal?: AbortSignal, body?: object): Promise<T> {
  const headers = new Headers(body && { 'Content-Type': 'application/json' });
  if (token.get()) headers.set('Authorization', `Bearer ${token.get()}`);
  const options = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), headers, signal };
  const reply = await fetch(`v1/${route}`, options).catch(() => undefined);
  const json = await reply?.json().catch(() => undefined);
  if (reply?.ok && json) return json;
  throw new ApiError(
    json?.error?.code ? json.error : { code: 'unreachable', message: 'the server does not answer' },
  );
}

/** Answers all of the requests from one generation, or fails. */
export async function ask(requests: Request[], signal?: AbortSignal): Promise<Response[]> {
  const batch = await call<{ responses: (Response | Failure)[] }>('batch', signal, { requests });
  return batch.responses.map((response) => {
    if ('error' in response) throw new ApiError(response.error);
    return response;
  });
}

/** The result of a request that has one window. */
export function resultOf(response: Response | undefined): Result {
  const result = response?.results[0];
  if (!result) throw new Error('the answer has no result');
  return result;
}
