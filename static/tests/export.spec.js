import { chain, writeRun } from './support/dumps.js';
import { EXAMPLE, FAULT, expect, test } from './support/viewer.js';

test('the HTML export is the same application, read-only, from disk', async ({ page, openExport, ui }) => {
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await openExport(...EXAMPLE);
  await expect(ui.selectedRow).toHaveAttribute('data-name', FAULT);
  await expect(ui.suspects.first()).toContainText('models.py');
  await expect(page.getByRole('tab', { name: 'Matching' })).toHaveCount(0);
  await expect(page.getByRole('note')).toHaveCount(0);

  await ui.search.fill('layers.1.mlp.down_proj.Linear.forward.0');
  for (const key of ['Enter', 'Escape']) await page.keyboard.press(key);
  await expect(ui.title).toContainText('down_proj');
  await expect(page).toHaveURL(/node=[^&]*down_proj/);
  await page.reload();
  await expect(ui.title).toContainText('down_proj');
  await page.keyboard.press('t');
  await expect(ui.title).toHaveText(FAULT);
  await expect(ui.results.last()).toContainText('Origin');
  await page.keyboard.press('g');
  await expect(ui.box('Golden', FAULT)).toBeInViewport();
  expect(requests.filter((url) => !/\.html(#|$)/.test(url))).toEqual([]);
});

test('a large export keeps the suspect and says what it left out', async ({
  page,
  openExport,
  ui,
  scratch,
}) => {
  const count = 30_000;
  await openExport(
    writeRun(scratch('t'), chain(count, { 25_000: { gain: 2 } })),
    writeRun(scratch('g'), chain(count)),
  );
  await expect(ui.selectedRow).toHaveAttribute('data-name', 'Torch.add.25000.forward');
  await expect(ui.row('Torch.add.24999.forward')).toBeVisible();
  await expect(page.getByRole('note')).toContainText(/30,00\d rows\. The rest was left out/);
  await page.keyboard.press('Home');
  await expect(ui.selectedRow).toContainText(/[\d,]+ left out/);
  await page.goto(page.url().replace(/#.*/, '#node=Torch.add.20000.forward'));
  await expect(ui.details.getByRole('alert')).toContainText('left out of the export');
});
