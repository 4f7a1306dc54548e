import { readFileSync } from 'node:fs';
import { chain, writeRun } from './support/dumps.js';
import { precigraph } from './support/programs.js';
import { expect, test } from './support/viewer.js';

const TARGET = 'Torch.gelu.0.forward';
const GOLDEN = 'Torch.erf.0.forward';

// The last call is faulty, and has another name on each side.
test.beforeEach(async ({ view, scratch }) => {
  const target = writeRun(scratch('t'), chain(8, { 7: { name: TARGET, gain: 2 } }));
  const golden = writeRun(scratch('g'), chain(8, { 7: { name: GOLDEN } }));
  precigraph('compare', target, golden, '--match', 'exact', '-o', scratch('result'));
  await view(scratch('result'));
});

async function matchByHand(page, ui) {
  await page.getByRole('tab', { name: 'Matching' }).click();
  await page.getByRole('listbox', { name: 'Unmatched in target' }).getByText(TARGET).click();
  await expect(ui.row(TARGET)).toContainText('only in target');
  await page.getByRole('listbox', { name: 'Unmatched in golden' }).getByText(GOLDEN).click();
  await page.getByRole('button', { name: 'Match', exact: true }).click();
  await expect(ui.row(TARGET)).toHaveAttribute('data-state', 'error');
}

test('a manual match is judged, saved with the result and undone', async ({ page, view, ui, scratch }) => {
  await matchByHand(page, ui);
  await expect(ui.row(TARGET)).toContainText(GOLDEN);
  await expect(ui.details).toContainText('matched by hand');

  await view(scratch('result'));
  await expect(ui.suspects.first()).toContainText(TARGET);
  await page.keyboard.press('ControlOrMeta+z');
  await expect(ui.row(TARGET)).toHaveAttribute('data-state', 'unmatched');
  await expect(ui.row(GOLDEN)).toContainText('only in golden');
});

test('matches are exported as .vis.config and imported again', async ({ page, ui, scratch }) => {
  await matchByHand(page, ui);
  const download = page.waitForEvent('download');
  await page.getByRole('button', { name: 'Export' }).click();
  const file = scratch((await download).suggestedFilename());
  await (await download).saveAs(file);
  expect(file).toMatch(/_0_0\.vis\.config$/);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ [TARGET]: GOLDEN });

  await page.getByRole('button', { name: 'Undo' }).click();
  await expect(ui.row(TARGET)).toHaveAttribute('data-state', 'unmatched');
  await page.locator('input[type=file]').setInputFiles(file);
  await expect(ui.row(TARGET)).toHaveAttribute('data-state', 'error');
});

test('unmatches a module with its descendants, and matches it again, by keyboard', async ({ page, ui }) => {
  const first = ui.row('Torch.add.0.forward').first();
  await ui.search.fill('add.0');
  for (const key of ['Enter', 'Escape']) await page.keyboard.press(key);
  await expect(ui.title).toHaveText('Torch.add.0.forward');
  await page.keyboard.press('ArrowLeft');
  await expect(ui.title).toHaveText('Module.net.Net.forward.0');
  await page.keyboard.press('U');
  await expect(first).toHaveAttribute('data-state', 'unmatched');

  await page.keyboard.press('m');
  await page.getByRole('textbox', { name: 'Golden' }).fill('Module.net.Net.forward.0');
  await page.getByRole('switch', { name: 'With descendants' }).check();
  await page.keyboard.press('M');
  await expect(first).toHaveAttribute('data-state', 'pass');
});

test('a name that the graph lacks is refused with the reason', async ({ page }) => {
  await page.keyboard.press('4');
  await page.getByRole('textbox', { name: 'Target' }).fill(TARGET);
  await page.getByRole('textbox', { name: 'Golden' }).fill('Torch.typo.0.forward');
  await page.keyboard.press('Enter');
  await expect(page.locator('.toast')).toContainText('Torch.typo.0.forward');
});
