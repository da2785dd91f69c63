/** The parts of Azure's SDKs that are in use. They take long to load, so this is imported on first use. */
export {
  createDefaultHttpClient,
  createEmptyPipeline,
  createHttpHeaders,
  createPipelineRequest,
  proxyPolicy,
  RestError,
} from '@azure/core-rest-pipeline';
export {
  AzureCliCredential,
  AzurePipelinesCredential,
  ClientAssertionCredential,
  ClientCertificateCredential,
  ClientSecretCredential,
  ManagedIdentityCredential,
} from '@azure/identity';
export { SecretClient } from '@azure/keyvault-secrets';
export { ContainerClient } from '@azure/storage-blob';
export { DataLakeDirectoryClient } from '@azure/storage-file-datalake';
