import type { TokenCredential } from '@azure/identity';
import type { Credential } from '../../core/config/model.ts';
import { Failure } from '../../core/diagnostics.ts';
import { SILENCE_MS } from './backoff.ts';
import { federatedToken } from './federated-token.ts';
import { withoutSecrets } from './http-failure.ts';
import { type Token, TokenCache, type TokenSource } from './token-cache.ts';

export type { Token, TokenSource } from './token-cache.ts';

export const STORAGE_SCOPE = 'https://storage.azure.com/.default';
export const FABRIC_SCOPE = 'https://api.fabric.microsoft.com/.default';
export const SQL_SCOPE = 'https://database.windows.net/.default';

const REMEDIES: Readonly<Record<Credential['kind'], string>> = {
  service_principal: 'Check tenant_id and client_id, and that the secret or certificate is right and has not expired.',
  workload_identity:
    "Check tenant_id and client_id, and that the application has a federated credential for this job's subject.",
  azure_pipelines:
    "Run in an Azure Pipelines job that may use the service connection, and pass the job's System.AccessToken.",
  managed_identity: 'Run on an Azure resource that has a managed identity. A user-assigned one needs client_id.',
  azure_cli: 'Install the Azure CLI, and run "az login".',
};

const sources = new Map<string, TokenSource>();

/** Does no I/O. Blocks that name the same credential share its tokens. */
export function tokenSource(credential: Credential): TokenSource {
  const key = JSON.stringify(credential);
  const source = sources.get(key) ?? new TokenCache((scope) => signIn(credential, scope));
  sources.set(key, source);
  return source;
}

async function signIn(credential: Credential, scope: string): Promise<Token> {
  const assertion = credential.kind === 'workload_identity' ? await federatedToken(credential.token_file) : '';
  try {
    const abortSignal = AbortSignal.timeout(SILENCE_MS);
    const client = await identityClient(credential, assertion);
    // Not every kind heeds the signal.
    const silence = new Promise<null>((resolve) => abortSignal.addEventListener('abort', () => resolve(null)));
    const granted = await Promise.race([client.getToken(scope, { abortSignal }), silence]);
    if (!granted?.token) throw new Error('No token came in time.');
    return { token: granted.token, expiresOnTimestamp: granted.expiresOnTimestamp };
  } catch (thrown) {
    const reason = withoutSecrets((thrown as Error).message, [assertion, ...secretsOf(credential)]);
    throw new Failure({
      summary: 'Signing in to Azure failed',
      detail: `The ${credential.kind} credential got no token for ${scope}. ${reason}`,
      remedy: REMEDIES[credential.kind],
    });
  }
}

async function identityClient(credential: Credential, assertion: string): Promise<TokenCredential> {
  const identity = await import('./sdk.ts');
  if (credential.kind === 'managed_identity') {
    return new identity.ManagedIdentityCredential({ clientId: credential.client_id });
  }
  if (credential.kind === 'azure_cli') {
    return new identity.AzureCliCredential({ tenantId: credential.tenant_id, processTimeoutInMs: SILENCE_MS });
  }
  const { tenant_id: tenant, client_id: client, authority_host: authorityHost } = credential;
  // Discovery would ask the public cloud about the authority, which a private network may not reach.
  const options = { authorityHost, disableInstanceDiscovery: true };
  if (credential.kind === 'workload_identity') {
    return new identity.ClientAssertionCredential(tenant, client, async () => assertion, options);
  }
  if (credential.kind === 'azure_pipelines') {
    const { service_connection_id: connection, system_access_token: token } = credential;
    return new identity.AzurePipelinesCredential(tenant, client, connection, token, options);
  }
  const { client_secret = '', client_certificate: certificate, client_certificate_password } = credential;
  if (!certificate) return new identity.ClientSecretCredential(tenant, client, client_secret, options);
  const pem = { certificate, certificatePassword: client_certificate_password };
  return new identity.ClientCertificateCredential(tenant, client, pem, options);
}

function secretsOf(credential: Credential): (string | undefined)[] {
  if (credential.kind === 'azure_pipelines') return [credential.system_access_token];
  if (credential.kind !== 'service_principal') return [process.env.IDENTITY_HEADER];
  return [credential.client_secret, credential.client_certificate, credential.client_certificate_password];
}
