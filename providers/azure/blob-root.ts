import type { BlockBlobClient, ContainerClient } from '@azure/storage-blob';
import type { DataLakeDirectoryClient } from '@azure/storage-file-datalake';
import type { Credential } from '../../core/config/model.ts';
import { Failure } from '../../core/diagnostics.ts';
import { type StorageAddress, storageAddress } from './address.ts';
import { retrying } from './backoff.ts';
import { STORAGE_SCOPE, type TokenSource, tokenSource } from './credentials.ts';
import { failedWith, httpFailure } from './http-failure.ts';
import { encodePath, joinPath, withinRoot } from './storage-path.ts';

const RIGHTS =
  'Give the identity "Storage Blob Data Reader" to read or "Storage Blob Data Contributor" to write (in Fabric, ' +
  'Contributor on the workspace), and check that the firewall admits this machine.';

/** A redirect would carry the token to whichever host it names. */
const CLIENT_OPTIONS = { retryOptions: { maxTries: 1 }, redirectOptions: { maxRetries: 0 } };

/** A place in a container: its SDK clients, and calls on them that are retried and fail in the user's terms. */
export class BlobRoot {
  readonly address: StorageAddress;
  readonly description: string;
  readonly #tokens: TokenSource;
  #container: Promise<ContainerClient> | undefined;

  constructor(url: string, credential: Credential | undefined) {
    this.address = storageAddress(url);
    this.description = joinPath(this.address.shown, encodePath(this.address.path));
    if (!credential) {
      const detail = `${this.description} has no credential.`;
      throw new Failure({ summary: 'A credential is needed', detail, remedy: 'Set credential beside url.' });
    }
    // The SDK would otherwise let a server's challenge choose what the token is good for.
    this.#tokens = { getToken: () => tokenSource(credential).getToken(STORAGE_SCOPE) };
  }

  /** A path's full name in the container. */
  nameOf(path: string): string {
    return joinPath(this.address.path, withinRoot(path, this.description));
  }

  urlOf(name: string): string {
    return joinPath(this.address.shown, encodePath(name));
  }

  container(): Promise<ContainerClient> {
    const { blobOrigin, container } = this.address;
    this.#container ??= import('./sdk.ts').then(
      ({ ContainerClient }) => new ContainerClient(`${blobOrigin}/${container}`, this.#tokens, CLIENT_OPTIONS),
    );
    return this.#container;
  }

  async blob(name: string): Promise<BlockBlobClient> {
    return (await this.container()).getBlockBlobClient(name);
  }

  async directory(name: string): Promise<DataLakeDirectoryClient> {
    const { DataLakeDirectoryClient } = await import('./sdk.ts');
    const { dfsOrigin, container } = this.address;
    return new DataLakeDirectoryClient(`${dfsOrigin}/${container}/${encodePath(name)}`, this.#tokens, CLIENT_OPTIONS);
  }

  /** `verb` says what `work` does to the named blob, for the Failure. */
  async call<T>(
    verb: string,
    name: string,
    work: (blob: BlockBlobClient, abortSignal: AbortSignal, attempt: number) => Promise<T>,
  ): Promise<T> {
    const blob = await this.blob(name);
    return retrying((abortSignal, attempt) => work(blob, abortSignal, attempt)).catch((thrown) => {
      throw this.failure(thrown, verb, name);
    });
  }

  failure(thrown: unknown, verb: string, name: string): Failure {
    return httpFailure(thrown, `${verb} ${this.urlOf(name)}`, RIGHTS);
  }
}

/** A missing container is a mistake in the configuration, and never passes for a missing file. */
export const isMissing = (thrown: unknown): boolean =>
  failedWith(thrown, 404) && !/^(Container|Filesystem|Workspace|Artifact)NotFound$/.test(thrown.reason ?? '');

/** For `catch`: nothing, where there is no such blob. */
export function absent(thrown: unknown): undefined {
  if (!isMissing(thrown)) throw thrown;
}

/** Azure answers a failed condition with either status, by operation and by service. */
export const lostRace = (thrown: unknown): boolean => failedWith(thrown, 409, 412);

/** Listings give an ETag bare, and headers give it in quotes. */
export const bareTag = (etag = ''): string => etag.replaceAll('"', '');
