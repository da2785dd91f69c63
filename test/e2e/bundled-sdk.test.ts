import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../cmd/support.ts';
import { credentialBlock, KeyVault, serve } from '../support/azure/index.ts';
import { certificate } from '../support/azure/tls.ts';
import { createOneLake, oneLakePlace } from '../support/onelake-place.ts';

/** The other Azure tests import the SDKs as they are installed. This one runs each of them as the build bundled it. */

test.skipIf(oneLakePlace.unavailable)('the built command signs in, reads a secret, loads and drops', async () => {
  const [place, { cert, key }, vault] = [await createOneLake(), await certificate(), new KeyVault()];
  const { origin, close } = await serve(vault.handle);
  onTestFinished(() => Promise.all([place.dispose(), close()]).then(() => {}));
  const { client_secret } = place.azure.credential;
  vault.secrets.set('lake', client_secret);
  const { client_secret: _, ...keeper } = place.azure.principal({ certificate: cert });
  const { exec } = await workspace({
    'data/t/1.csv': 'id,name\n1,Ada\n',
    'main.hcl': `${place.hcl('lake').replace(JSON.stringify(client_secret), 'secret.lake')}
      ${credentialBlock('keeper', { ...keeper, client_certificate: `${cert}\n${key}` })}
      secret "lake" {
        vault_url  = "${origin}"
        name       = "lake"
        credential = credential.keeper
      }
      source "files" "src" {
        path      = "data"
        schema    = "${place.schema}"
        export_to = [destination.lake]
      }
      dataset "t" { source = source.src }`,
  });

  expect(await exec('apply --auto-approve', place.azure.env)).toMatchObject({ code: 0 });
  expect(await place.rows('t')).toMatchObject([{ id: '1', name: 'Ada' }]);
  expect(await exec('destroy --auto-approve', place.azure.env)).toMatchObject({ code: 0 });
  const left = [];
  for await (const { name } of place.azure.blobs.getContainerClient(place.settings.workspace_id).listBlobsFlat())
    left.push(name);
  expect(left.filter((name) => name.endsWith('.parquet'))).toEqual([]);
});
