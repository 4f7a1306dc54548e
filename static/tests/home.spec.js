// The home page of `precigraph serve`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { REPOSITORY, startService } from './support/programs.js';
import { EXAMPLE, FAULT, expect, test as base } from './support/viewer.js';

const test = base.extend({
  service: async ({ scratch }, use) => {
    const service = await startService('--data', scratch('data'), '--root', join(REPOSITORY, 'examples'));
    const [address, token] = service.url.split('#token=');
    const call = async (route, body) => {
      const headers = { Authorization: `Bearer ${token}` };
      const options = body ? { headers, method: 'POST', body: JSON.stringify(body) } : { headers };
      return (await fetch(`${address}api/v1/${route}`, options)).json();
    };
    const compare = async (target, labels) =>
      call(`comparisons/${(await call('comparisons', { target, golden: 'golden', labels })).id}?wait=60`);
    await use({ ...service, address, call, compare });
    await service.stop();
  },
});

const rowsOf = (page) => page.locator('.jobs tbody tr');

test('filters live in the address, and the keyboard opens a comparison', async ({ page, service, ui }) => {
  await service.compare('golden', { project: 'toy', branch: 'main' });
  await service.compare('golden', { project: '<img src=x>', branch: 'main' });
  await service.compare('target', { project: 'toy', branch: 'main' });
  await page.goto(service.url);
  await expect(rowsOf(page)).toHaveCount(3);
  await expect(rowsOf(page).nth(1)).toContainText('<img src=x>');
  await page.getByRole('combobox', { name: 'project' }).selectOption('toy');
  await expect(page).toHaveURL(/label=project%3Dtoy/);
  await page.reload();
  await expect(rowsOf(page)).toHaveCount(2);
  await expect(page.locator('.history a')).toHaveCount(2);
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await expect(ui.title).toContainText(FAULT);
  await page.goBack();
  await expect(rowsOf(page)).toHaveCount(2);
  await page.locator('.history a').last().click();
  await expect(ui.title).toContainText(FAULT);
  await page.getByRole('link', { name: 'precigraph' }).click();
  await expect(rowsOf(page)).toHaveCount(3);
});

test('the help sheet lists the keys that work here', async ({ page, service }) => {
  await page.goto(service.url);
  await expect(page.getByText('No comparisons yet')).toBeVisible();
  await page.keyboard.press('?');
  await expect(page.getByRole('dialog')).toContainText(/previous comparison↓↑JK.*Search\/.*New comparisonN/);
  await expect(page.getByRole('dialog')).not.toContainText('suspect');
  await page.keyboard.press('n');
  await page.keyboard.press('Escape');
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await page.keyboard.press('/');
  await expect(page.locator('#find')).toBeFocused();
});

test('the form takes an upload and a folder, and says what is wrong', async ({
  page,
  service,
  scratch,
  ui,
}) => {
  execFileSync('tar', ['-czf', scratch('target.tar.gz'), '-C', EXAMPLE[0], '.']);
  await page.goto(service.url);
  await expect(page.getByText('No comparisons yet')).toBeVisible();
  await page.keyboard.press('n');
  await page.getByRole('combobox', { name: 'From' }).first().selectOption('Upload');
  await page.locator('input[type=file]').setInputFiles(scratch('target.tar.gz'));
  const golden = page.locator('input[name="golden.path"]');
  await golden.fill('nowhere');
  await page.getByRole('textbox', { name: 'branch' }).fill('port');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText('cannot open nowhere');
  await golden.fill('golden');
  const options = page.getByRole('textbox', { name: 'Options' });
  await options.fill('--macth exact');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText('macth');
  await options.fill(' --match exact --min-coverage="80%" --complete-stack ');
  await page.keyboard.press('Enter');
  await expect(ui.title).toContainText(FAULT);
  const [{ id }] = (await service.call('comparisons')).items;
  expect((await service.call(`comparisons/${id}`)).summary).toMatchObject({
    match: 'exact',
    min_coverage: 0.8,
  });
  expect((await service.call('comparisons')).items.map(({ labels }) => labels)).toEqual([{ branch: 'port' }]);
});

test('a failure shows its reason, and only a writer may delete', async ({ page, service }) => {
  await service.compare('target');
  await service.compare('target/step0/rank0/stack.json');
  await page.goto(service.url);
  const download = page.waitForEvent('download');
  await page.getByRole('combobox', { name: 'Download' }).selectOption('junit');
  expect((await download).suggestedFilename()).toBe('junit.xml');
  await page.getByRole('link', { name: 'Failed' }).click();
  await expect(page.locator('.job-status')).toContainText('is not a dump');
  await page.getByRole('link', { name: 'All comparisons' }).last().click();
  await rowsOf(page).first().getByRole('button', { name: 'Delete' }).click();
  await page.getByRole('button', { name: 'Delete for good' }).click();
  await expect(rowsOf(page)).toHaveCount(1);

  const { token } = await service.call('tokens', { name: 'board', role: 'reader' });
  await page.goto(`${service.address}#token=${token}`);
  await expect(page.getByRole('button', { name: /Delete|New comparison/ })).toHaveCount(0);
  await page.getByRole('button', { name: '中文' }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('比对记录');
});
