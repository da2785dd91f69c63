import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import type { Credential } from '../../core/config/model.ts';
import { Failure } from '../../core/diagnostics.ts';
import { isLoopback, secureUrl } from './address.ts';
import { retrying } from './backoff.ts';
import { tokenSource } from './credentials.ts';
import { httpFailure } from './http-failure.ts';

const RIGHTS =
  'Give the identity the role "Key Vault Secrets User", and check that the secret is enabled and that the firewall ' +
  'of the vault admits this machine.';

/** A gateway's refusal lacks the JSON error that the SDK counts on, and would lose its status there. */
const keepStatus: PipelinePolicy = {
  name: 'keepStatus',
  async sendRequest(request, next) {
    const response = await next(request);
    const { status, headers } = response;
    if (status < 300 || status === 401 || headers.get('content-type')?.includes('json')) return response;
    throw Object.assign(new Error(), { statusCode: status, response });
  },
};

export interface SecretLocation {
  readonly vault_url: string;
  readonly name: string;
  readonly credential: Credential;
}

/** The secret's current version. */
export async function readSecret({ vault_url, name, credential }: SecretLocation): Promise<string> {
  const vault = secureUrl(vault_url, 'a key vault');
  if (!/^[0-9a-z-]{1,127}$/i.test(name)) {
    throw new Failure({
      summary: 'Not the name of a secret',
      detail: `${JSON.stringify(name)} cannot name a secret in ${vault.origin}.`,
      remedy: 'Key Vault allows up to 127 letters, digits and hyphens.',
    });
  }
  try {
    const { SecretClient } = await import('./sdk.ts');
    const client = new SecretClient(vault.origin, tokenSource(credential), {
      additionalPolicies: [{ policy: keepStatus, position: 'perCall' }],
      retryOptions: { maxRetries: 0 },
      redirectOptions: { maxRetries: 0 },
      // The SDK sends a token only to a host in the domain that the token is for, which no emulator is.
      disableChallengeResourceVerification: isLoopback(vault),
    });
    const { value } = await retrying((abortSignal) => client.getSecret(name, { abortSignal }));
    if (value === undefined) throw new Error('The reply holds no value.');
    return value;
  } catch (thrown) {
    throw httpFailure(thrown, `read secret "${name}" in ${vault.origin}`, RIGHTS);
  }
}
