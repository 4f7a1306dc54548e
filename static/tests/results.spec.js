// Results other than one small pair, and the ways in which opening one can fail.
import { chain, writeRun } from './support/dumps.js';
import { EXAMPLE, FAULT, expect, test } from './support/viewer.js';

test('a module too tall for any element scrolls to its last child', async ({ page, view, ui, scratch }) => {
  const count = 180_000;
  const sizes = [];
  page.on('response', async (response) => {
    if (response.url().includes('/api/')) sizes.push((await response.body().catch(() => '')).length);
  });
  await view(writeRun(scratch('t'), chain(count, { 123_456: { gain: NaN } })));
  await expect(ui.selectedRow).toHaveAttribute('data-name', 'Torch.add.123456.forward');
  await expect(ui.selectedRow).toBeInViewport();
  expect(await ui.rows.count()).toBeLessThan(60);

  await ui.selectedRow.hover();
  await page.mouse.wheel(0, 100 * 24);
  await expect(ui.row('Torch.add.123556.forward')).toBeInViewport();
  await page.getByRole('tree').evaluate((tree) => tree.scrollTo(0, tree.scrollHeight));
  await expect(ui.row(`Torch.add.${count - 1}.forward`)).toBeInViewport({ ratio: 0.9 });
  await page.keyboard.press('Home');
  await expect(ui.row('Module.net.Net.forward.0')).toBeInViewport();
  expect(Math.max(...sizes)).toBeLessThan(200_000);
});

test('a node 150 modules deep takes a few requests, not one for each', async ({
  page,
  view,
  ui,
  scratch,
}) => {
  let tower = chain(3, { 1: { gain: NaN } });
  for (let level = 150; level > 0; level--)
    tower = [{ name: `Module.l${level}.Nest.forward.0`, calls: tower }];
  let requests = 0;
  page.on('request', () => requests++);
  await view(writeRun(scratch('t'), tower));
  await expect(ui.selectedRow).toHaveText(/152Torch.add.1.forward/);
  await page.keyboard.press('j');
  await expect(page).toHaveURL(/open=/);
  await page.reload();
  await expect(ui.selectedRow).toBeInViewport();
  await page.keyboard.press('g');
  await ui.box('Target', 'Torch.add.0.forward').click();
  await expect(ui.box('Target', 'Torch.add.0.forward')).toHaveAttribute('aria-current', 'true');
  expect(requests).toBeLessThan(40);
});

test('long names keep the end that tells them apart', async ({ view, ui, scratch }) => {
  const name = `Module.${'wrapped.'.repeat(60)}layer7.MLP.forward.0`;
  await view(writeRun(scratch('t'), [{ ...chain(1)[0], name }]));
  const visible = await ui.row(name).locator('.name').boundingBox();
  const path = await ui.row(name).locator('.name b').boundingBox();
  expect(path.x + path.width).toBeLessThan(visible.x + visible.width);
});

test('a right click opens the menu anywhere on a row', async ({ page, view, ui }) => {
  await view(...EXAMPLE);
  await ui.rows.first().locator('.standing').click({ button: 'right' });
  await expect(page.getByRole('menu')).toBeVisible();
  await expect(ui.rows.first()).toHaveAttribute('aria-selected', 'true');
});

test('one run alone opens on the origin of its NaN', async ({ page, view, ui, scratch }) => {
  await view(writeRun(scratch('t'), chain(10, { 4: { gain: NaN } })));
  await expect(ui.verdict).toContainText('NaN or Inf found');
  await expect(ui.selectedRow).toContainText('Torch.add.4.forward∞ Critical');
  await expect(page.getByText('Golden')).toHaveCount(0);
  await page.getByRole('tab', { name: 'Search' }).click();
  await page.getByRole('button', { name: 'Critical' }).click();
  await expect(ui.results).toHaveText([/net\.forward/, /add\.4/]);
  await page.keyboard.press('g');
  await expect(ui.box('Target', 'Torch.add.4.forward')).toBeInViewport();
});

test('equal runs say so', async ({ page, view, ui }) => {
  await view(EXAMPLE[1], EXAMPLE[1]);
  await expect(ui.verdict).toContainText('The runs agree');
  await expect(page.getByText('No suspects')).toBeVisible();
  await page.getByRole('switch', { name: 'Differences only' }).check();
  await expect(page.getByText('No differences here.')).toBeVisible();
});

test('opens on the faulty rank, and searches across ranks', async ({ page, view, ui, scratch }) => {
  for (const rank of [0, 1, 2]) {
    writeRun(scratch('t'), chain(10, rank === 1 ? { 6: { gain: 2 } } : {}), { rank });
    writeRun(scratch('g'), chain(10), { rank });
  }
  await view(scratch('t'), scratch('g'));
  await expect(ui.suspects.first()).toContainText('rank 1');
  await expect(ui.selectedRow).toHaveAttribute('data-state', 'error');
  await page.getByRole('combobox', { name: 'Rank' }).selectOption({ label: '0' });
  await expect(ui.row('Torch.add.6.forward')).toHaveAttribute('data-state', 'pass');

  await ui.search.fill('add.3.');
  await page.getByRole('combobox', { name: 'Where to search' }).selectOption('All steps, ranks');
  await expect(ui.results).toHaveCount(3);
  await ui.results.last().click();
  await expect(page).toHaveURL(/rank=2&node=Torch\.add\.3\.forward/);
});

test('asks for the token when it is missing or refused', async ({ page, view, ui }) => {
  const { url } = await view(...EXAMPLE);
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByLabel('Access token').fill('0123abcd');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText('refused the token');
  await page.getByLabel('Access token').fill(url);
  await page.keyboard.press('Enter');
  await expect(ui.title).toHaveText(FAULT);
});

test('a link to a node that is gone, and a stopped server, are explained', async ({ page, view, ui }) => {
  const viewer = await view(...EXAMPLE);
  await page.goto(viewer.url.replace(/#.*/, '#node=Gone.0.forward&open=target:Gone&mode=nonsense&micro=x'));
  await expect(ui.details.getByRole('alert')).toContainText('Gone.0.forward');
  await expect(ui.rows.first()).toBeVisible();
  await viewer.stop();
  await ui.rows.first().click();
  await expect(ui.details.getByRole('alert')).toContainText('The server does not answer');
});
