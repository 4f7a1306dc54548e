// Jobs of several steps and ranks: the heat map, trends, peers and merged nodes.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { chain, writeRun } from './support/dumps.js';
import { REPOSITORY } from './support/programs.js';
import { expect, test } from './support/viewer.js';

const NODE = 'Torch.add.2.forward';
const GELU = 'Functional.gelu.1.forward';

/** `gains` scales NODE on the target, by "STEP/RANK". Null leaves that step and rank out of both runs. */
function writeJob(scratch, steps, ranks, gains) {
  for (let step = 0; step < steps; step++) {
    for (let rank = 0; rank < ranks; rank++) {
      const gain = gains[`${step}/${rank}`];
      if (gain === null) continue;
      writeRun(scratch('target'), chain(4, { 2: { gain } }), { step, rank });
      writeRun(scratch('golden'), chain(4), { step, rank });
    }
  }
  return [scratch('target'), scratch('golden')];
}

/** Dumps that msprobe recorded from several processes. */
function recorded(scratch, ...names) {
  const archive = join(REPOSITORY, 'tests/fixtures/parallel.tar.xz');
  mkdirSync(scratch('recorded'));
  execFileSync('tar', ['-xf', archive, '-C', scratch('recorded')]);
  return names.map((name) => join(scratch('recorded'), name));
}

function partsOf(page) {
  return {
    map: page.locator('.heat-map.full'),
    cell: (place) => page.locator(`.heat-map.full [data-cell="${place}"]`),
    place: page.locator('.verdict .scope'),
    tip: page.getByRole('tooltip'),
    trend: (along) => page.locator(`.trend[data-along=${along}]`),
    tab: (name) => page.getByRole('tab', { name, exact: true }),
  };
}

async function select(page, ui, { step, rank, node }) {
  await page.evaluate((hash) => (location.hash = hash), `step=${step}&rank=${rank}&node=${node}`);
  await expect(ui.title).toHaveText(node);
}

test('the heat map tells a cause from what inherits it, and leads to each graph', async ({
  page,
  view,
  scratch,
  ui,
}) => {
  const { map, cell, place, tip, tab } = partsOf(page);
  await view(...recorded(scratch, 'dp2-fp32-b-scale', 'dp2-fp32-a'));
  await expect(page.locator('.heat-map.small [data-cell="1/1"]')).toBeVisible();
  await tab('Job').click();
  await expect(cell('1/1')).toHaveText('5.0%');
  for (const [at, state] of Object.entries({
    '0/0': 'pass',
    '0/1': 'pass',
    '1/0': 'inherited',
    '1/1': 'error',
  })) {
    await expect(cell(at).locator('[data-state]')).toHaveAttribute('data-state', state);
  }
  await cell('1/0').hover();
  await expect(tip).toContainText('step 1 · rank 0 · Inherited');
  await cell('0/1').click();
  await expect(place).toContainText('step 0 · rank 1');

  for (const key of ['ArrowLeft', 'ArrowLeft', 'ArrowDown']) await page.keyboard.press(key);
  await expect(page).toHaveURL(/step=1&rank=0.*mode=job/);
  await page.reload();
  await expect(map).toBeVisible();
  await expect(place).toContainText('step 1 · rank 0');
  await cell('1/1').dblclick();
  await expect(ui.selectedRow).toHaveAttribute('data-name', GELU);
  await expect(tip).toHaveCount(0);
});

test('among a thousand ranks the bad one shows, and a drag zooms', async ({ page, view, scratch }) => {
  const { map, cell, place, tip, trend } = partsOf(page);
  await view(...writeJob(scratch, 1, 1000, { '0/333': 1.05, '0/901': NaN }));
  await page.keyboard.press('h');
  await expect(map.locator('[data-cell]')).toHaveCount(2);
  await expect(map.locator('.non-finite')).toHaveCount(1);
  await cell('0/333').hover();
  await expect(tip).toContainText(/rank 333 · Error.*5\.0%.*worst of step 0, rank 3\d\d–3\d\d/);
  await cell('0/333').click();
  await expect(place).toContainText('rank 333');

  const { x, y } = await cell('0/901').boundingBox();
  await page.mouse.move(x - 15, y);
  await page.mouse.down();
  await page.mouse.move(x + 25, y, { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(/ranks=8\d\d-9\d\d/);
  await cell('0/901').hover();
  await expect(tip).toHaveText(/rank 901 · Error\s*NaN\/Inf\s*\d suspects?$/);
  await page.getByRole('button', { name: 'Show all' }).click();
  await expect(cell('0/333')).toBeVisible();

  await page.keyboard.press('v');
  await trend('rank').locator('.non-finite.target').click();
  await expect(place).toContainText('rank 901');
  await expect(trend('step')).toHaveCount(0);
});

test('a trend follows one slot over steps and ranks, with NaN apart', async ({ page, view, scratch, ui }) => {
  const { map, place, trend, tab } = partsOf(page);
  await view(...writeJob(scratch, 4, 3, { '1/2': 1.05, '3/2': NaN, '0/0': null }));
  await select(page, ui, { step: 1, rank: 2, node: NODE });
  await tab('Trend').click();
  await expect(trend('step').locator('.across')).toHaveText(['0', '1', '2', '3']);
  await expect(trend('rank').locator('.across')).toHaveText(['0', '1', '2']);
  await expect(trend('step').getByRole('status')).toHaveText(/step 1 · rank 2\s*error 5\.0%/);
  await expect(trend('step').locator('.non-finite')).toHaveCount(1);
  await expect(trend('rank').locator('.non-finite')).toHaveCount(0);

  await tab('Norm').click();
  await expect(trend('rank').getByRole('status')).toContainText(/T 5\.79238\s*G 5\.51655/);
  await trend('step').locator('.non-finite').click();
  await expect(place).toContainText('step 3 · rank 2');
  await expect(trend('step').getByRole('status')).toContainText('T nan');
  await page.getByRole('combobox', { name: 'Slot' }).selectOption('input.0');
  await expect(trend('step').locator('.non-finite')).toHaveCount(0);
  await expect(page).toHaveURL(/slot=input\.0&measure=Norm/);

  await tab('Job').click();
  await expect(map.locator('[data-state=missing]')).toHaveCount(1);
  await page.getByRole('button', { name: '中文' }).click();
  await expect(trend('step')).toContainText('随 step 变化');
});

test('a transfer leads to its peer from the details, the menu and the keyboard', async ({
  page,
  view,
  scratch,
  ui,
}) => {
  const { place } = partsOf(page);
  const [run] = recorded(scratch, 'pp3-uneven-scale');
  await view(run);
  await select(page, ui, { step: 0, rank: 2, node: 'Distributed.irecv.0.forward' });
  await expect(ui.details.locator('.peers')).toContainText('Receives from');
  await ui.details.getByRole('button', { name: 'rank 1 · Distributed.isend.0.forward' }).click();
  await expect(place).toContainText('rank 1');
  await expect(ui.selectedRow).toHaveAttribute('data-name', 'Distributed.isend.0.forward');
  await ui.selectedRow.locator('.name').first().click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Go to the peer on rank 2' }).click();
  await expect(ui.title).toHaveText('Distributed.irecv.0.forward');
  await page.keyboard.press('q');
  await expect(place).toContainText('rank 1');
});

async function traceAcrossRanks(page, ui) {
  const { place } = partsOf(page);
  await select(page, ui, { step: 1, rank: 0, node: 'Distributed.all_reduce.0.forward' });
  await ui.details.getByRole('button', { name: 'Trace back' }).click();
  await expect(ui.title).toHaveText(GELU);
  await expect(place).toContainText('step 1 · rank 1');
  await expect(ui.results.last()).toContainText(/gelu\.1\.forward.*s1 r1.*Origin/);
  await expect(page).toHaveURL(/traceRank=0/);
}

test('trace back crosses to the rank where the error began', async ({ page, view, scratch, ui }) => {
  await view(...recorded(scratch, 'dp2-fp32-b-scale', 'dp2-fp32-a'));
  await traceAcrossRanks(page, ui);
  await page.reload();
  await expect(ui.results.last()).toContainText('Origin');
  await page.getByRole('listbox', { name: 'Trace' }).evaluate((list) => list.scrollTo(0, 0));
  await ui.results.filter({ hasText: 's1 r0' }).click();
  await expect(ui.title).toHaveText('Distributed.all_reduce.0.forward');
  await expect(partsOf(page).place).toContainText('rank 0');
  await expect(ui.results.nth(1)).toContainText('s1 r1');
});

test('an HTML export has the heat map, trends and traces across ranks', async ({
  page,
  openExport,
  scratch,
  ui,
}) => {
  const { cell, trend } = partsOf(page);
  await openExport(...recorded(scratch, 'dp2-fp32-b-scale', 'dp2-fp32-a'));
  await traceAcrossRanks(page, ui);
  for (const key of ['h', 'v']) await page.keyboard.press(key);
  await expect(cell('1/1')).toHaveText('5.0%');
  await expect(trend('step').getByRole('status')).toContainText('error 5.0%');
  await trend('rank').locator('.across').first().hover();
  await expect(trend('rank').getByRole('status')).toHaveText(/step 1 · rank 0\s*error \d\.\de-\d/);
});

test('a merged node shows each rank, and how they were combined or why not', async ({
  page,
  view,
  scratch,
  ui,
}) => {
  const { tab } = partsOf(page);
  await view(...recorded(scratch, 'tp2-sp-scale', 'single-bias'), '--target-layout', 'tp=2');
  await expect(tab('Job')).toHaveCount(0);
  await expect(ui.suspects.first()).toContainText('The difference is on rank 1');
  await ui.details.getByRole('button', { name: 'ranks 0, 1' }).click();
  const output = ui.details.locator('[data-slot="output.0"]');
  await expect(output.getByRole('row')).toHaveText([
    /0\[16, 2, 64\].*22\.0266\s*Shards/,
    /^1\[16, 2, 64\].*29\.4233$/,
    /^merged\[16, 2, 128\].*36\.7546$/,
  ]);
  await expect(output.locator('.differs')).toContainText('29.4233');

  await ui.search.fill('final_layernorm.LayerNorm.parameters_grad');
  await ui.search.press('Enter');
  await expect(ui.details.locator('[data-slot=weight]')).toContainText(/Not compared.*cannot be added up/);
});
