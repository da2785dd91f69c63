import type { HttpMethods } from '@azure/core-rest-pipeline';
import { Failure } from '../../core/diagnostics.ts';
import { secureUrl } from './address.ts';
import { retrying } from './backoff.ts';
import { httpFailure, withoutSecrets } from './http-failure.ts';
import type { TokenSource } from './token-cache.ts';

export interface RestService {
  /** Relative paths go below it, and its host is the only one that sees the token. */
  readonly baseUrl: string;
  readonly tokens: TokenSource;
  readonly scope: string;
  /** The remedy for 401 and 403. */
  readonly rights: string;
}

export interface RestReply<Body> {
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  /** Absent where the reply is empty. */
  readonly body?: Body;
}

/**
 * Sends one JSON request, retried like storage's, so it must be safe to repeat. `target` is a path below the base or
 * a URL on its host, as from a Location header. A status outside 2xx is thrown as an HttpFailure.
 */
export async function requestJson<Body>(
  { baseUrl, tokens, scope, rights }: RestService,
  method: HttpMethods,
  target: string,
  body?: unknown,
): Promise<RestReply<Body>> {
  const base = secureUrl(baseUrl.replace(/\/?$/, '/'), 'an API');
  const url = new URL(target.replace(/^\/+/, ''), base);
  if (url.origin !== base.origin) {
    throw new Failure({
      summary: 'A reply points to another host',
      detail: `${url.origin} is not ${base.origin}, so no token was sent to it.`,
    });
  }
  const http = await import('./sdk.ts');
  const pipeline = http.createEmptyPipeline();
  pipeline.addPolicy(http.proxyPolicy());
  const send = async (abortSignal: AbortSignal): Promise<RestReply<Body>> => {
    const { token } = await tokens.getToken(scope);
    const headers = {
      authorization: `Bearer ${token}`,
      accept: 'application/json',
      'content-type': 'application/json',
    };
    const request = http.createPipelineRequest({
      url: url.href,
      method,
      headers: http.createHttpHeaders(headers),
      body: JSON.stringify(body),
      disableKeepAlive: true,
      abortSignal,
    });
    const response = await pipeline.sendRequest(http.createDefaultHttpClient(), request);
    const { status, bodyAsText } = response;
    const parsed = parseJson(bodyAsText);
    if (status < 300 && (parsed !== undefined || !bodyAsText)) {
      return { status, headers: response.headers.toJSON(), body: (parsed ?? undefined) as Body | undefined };
    }
    const { message = status < 300 ? 'The reply is not JSON.' : '', code, errorCode } = parsed?.error ?? parsed ?? {};
    throw new http.RestError(withoutSecrets(String(message), [token]), {
      statusCode: status,
      code: errorCode ?? code,
      response,
    });
  };
  return retrying(send).catch((thrown) => {
    throw httpFailure(thrown, `${method} ${url.origin}${url.pathname}`, rights);
  });
}

/** Fabric puts an error's fields at the top, and other Azure services under `error`. */
interface ErrorBody {
  readonly message?: string;
  readonly code?: string;
  readonly errorCode?: string;
  readonly error?: ErrorBody;
}

function parseJson(text: string | null | undefined): ErrorBody | null | undefined {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}
