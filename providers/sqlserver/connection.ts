import { X509Certificate } from 'node:crypto';
import type { ConnectionConfiguration } from 'tedious';
import { Failure } from '../../core/diagnostics.ts';
import type { SqlServerDestinationBlock } from '../../core/generated/config.ts';

export type Settings = SqlServerDestinationBlock;

export interface Address {
  readonly host: string;
  readonly port?: number;
  readonly instance?: string;
}

const DEFAULT_PORT = 1433;
/** An encrypted connection takes packets of at most 16,383 bytes. */
const PACKET_BYTES = 16_000;

/** Reads `host`, `host,port` or `host\instance`. A port makes the instance's name needless. */
export function addressOf({ server, port }: Settings): Address {
  const [place = '', ownPort] = server
    .trim()
    .replace(/^tcp:/i, '')
    .split(/\s*,\s*/);
  const [name = '', instance] = place.split('\\');
  const host = name.replace(/^\[(.*)\]$/, '$1');
  const chosen = ownPort === undefined ? port : Number(ownPort);
  return chosen === undefined && instance ? { host, instance } : { host, port: chosen ?? DEFAULT_PORT };
}

export const describeAddress = ({ host, port, instance }: Address): string =>
  instance ? `${host}\\${instance}` : `${host},${port}`;

function checkedAuthority(pem: string): string {
  const remedy = 'Give the certificate of the authority that signed the server\'s, such as file("ca.pem").';
  if (pem.includes('PRIVATE KEY')) {
    throw new Failure({ summary: 'ca_certificate holds a private key', detail: 'It was not used.', remedy });
  }
  try {
    new X509Certificate(pem);
    return pem;
  } catch {
    throw new Failure({ summary: 'ca_certificate is not a certificate', detail: 'It must be PEM text.', remedy });
  }
}

/** Undefined for Node's own, which take a while to load, and are of no use to a connection that checks nothing. */
function authoritiesOf({ ca_certificate, trust_server_certificate }: Settings): string[] | undefined {
  if (ca_certificate) return [checkedAuthority(ca_certificate)];
  return trust_server_certificate ? [] : undefined;
}

export function driverConfiguration(settings: Settings, token: string | undefined): ConnectionConfiguration {
  const { host, port, instance } = addressOf(settings);
  if (!host || (port !== undefined && !(Number.isInteger(port) && port > 0 && port < 65_536))) {
    throw new Failure({
      summary: 'The server is not an address',
      detail: 'server needs a host, and a port must be a number from 1 to 65535.',
      remedy: 'Write it as "host", "host,1433" or "host\\\\instance".',
    });
  }
  return {
    server: host,
    authentication: token
      ? { type: 'azure-active-directory-access-token', options: { token } }
      : { type: 'default', options: { userName: settings.username, password: settings.password } },
    options: {
      ...(instance ? { instanceName: instance } : { port }),
      database: settings.database,
      appName: 'sinkform',
      encrypt: true,
      trustServerCertificate: settings.trust_server_certificate ?? false,
      cryptoCredentialsDetails: { ca: authoritiesOf(settings) },
      packetSize: PACKET_BYTES,
      connectTimeout: 30_000,
      requestTimeout: 0,
      maxRetriesOnTransientErrors: 0,
      abortTransactionOnError: true,
    },
  };
}
