// Kernel dumps, the op filter and the second dump.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from './support/programs.js';
import { EXAMPLE, FAULT, expect, test } from './support/viewer.js';

const NET = 'Default_network-Net';
const [CONV, BIAS] = ['Conv2D-op1', 'BiasAdd-op2'].map((leaf) => `${NET}_conv1-Conv2d_${leaf}`);
const [MATMUL, CAST] = ['MatMul-op4', 'Cast-op5'].map((leaf) => `${NET}_fc1-Dense_${leaf}`);

/** The arguments that compare a dump with a fusion, a wrong MatMul and an overflow record. */
function story(folder) {
  const script = 'import sys, kernels; print(*kernels.write_story(kernels.Path(sys.argv[1])), sep="\\n")';
  const options = { cwd: join(REPOSITORY, 'tests'), encoding: 'utf8' };
  return execFileSync('python3', ['-c', script, folder], options).trim().split('\n');
}

test('a kernel dump opens on the wrong kernel, and shows its fusion and overflow', async ({
  page,
  view,
  ui,
  scratch,
}) => {
  await view(...story(scratch('runs')));
  await expect(ui.suspects).toHaveText([/MatMul-op4/, /Cast-op5.*narrowing to float16/]);
  await expect(ui.selectedRow).toHaveAttribute('data-name', MATMUL);
  await expect(ui.selectedRow).toContainText('MatMul-op4AI Core 12.5 µs');
  await expect(ui.row(CAST)).toContainText('∞ Critical');

  await ui.row('Default/network-Net/conv1-Conv2d/').getByRole('button').first().click();
  await expect(ui.row(BIAS)).toContainText('fused into Conv2D-op1');
  await ui.row(CONV).locator('[data-side=target]').click();
  await expect(ui.details.locator('.originals code')).toHaveText([/Conv2D-op1/, /BiasAdd-op2/, /ReLU-op3/]);
  await expect(ui.details).toContainText('ConvBiasFusionPass → TbeConvReluFusionPass');
  await page.keyboard.press('g');
  await expect(ui.box('Target', CONV)).toContainText('AI_CORE 12.5 µs');
  await expect(page.getByText('Edges from the GE graph')).toBeVisible();

  await page.getByText('中文').click();
  await expect(ui.suspects.nth(1)).toContainText('设备在此记录到溢出');
  await expect(page.getByText('融合规则')).toBeVisible();
});

test('the op filter narrows the tree, and lives in the address', async ({ page, view, ui, scratch }) => {
  await view(...story(scratch('runs')));
  await page.getByRole('button', { name: 'Filter by op' }).click();
  const bar = page.getByRole('group', { name: 'Filter by op' });
  await bar.getByLabel('Op types').fill('MatMul, Nothing');
  await page.keyboard.press('Enter');
  await expect(ui.rows).toHaveText([/Default/, /network/, /fc1/, /MatMul-op4/]);
  await expect(bar.getByRole('status')).toHaveText('1 passesNothing matches Nothing');

  await bar.getByLabel('Op types').fill('');
  await bar.getByLabel('Op types').blur();
  await bar.getByLabel('Task class').selectOption({ label: 'Communication' });
  await expect(page).toHaveURL(/taskClass=communication/);
  await page.reload();
  await expect(ui.rows).toHaveText([/Default/, /AllReduce-op7Communication 12.5 µs/]);
  await page.getByRole('button', { name: 'Show it' }).click();
  await expect(ui.selectedRow).toHaveAttribute('data-name', MATMUL);
});

test('an API graph is filtered by name, and a bad pattern is explained', async ({ page, view, ui }) => {
  await view(...EXAMPLE);
  await page.getByRole('button', { name: 'Filter by op' }).click();
  await expect(page.getByLabel('Task class')).toHaveCount(0);
  await page.getByLabel('Op names').fill('name-regex([)');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert').first()).toContainText('not a regular expression');
  await page.getByLabel('Op names').fill(FAULT);
  await page.keyboard.press('Enter');
  await expect(ui.rows.last()).toHaveAttribute('data-name', FAULT);
  await expect(page.getByText('1 passes')).toBeVisible();
});

test('the graph dims what the op filter leaves out', async ({ page, view, ui, scratch }) => {
  await view(...story(scratch('runs')));
  await page.keyboard.press('g');
  await page.getByRole('button', { name: 'Filter by op' }).click();
  await page.getByLabel('Op types').fill('MatMul');
  await page.keyboard.press('Enter');
  await expect(ui.box('Target', CAST)).toHaveCSS('opacity', '0.25');
  await expect(ui.box('Target', 'Default/network-Net/')).toHaveCSS('opacity', '1');
  await expect(ui.box('Golden', MATMUL)).not.toHaveClass(/dimmed/);
  await page.getByRole('button', { name: 'Filter by op' }).click();
  await expect(page.locator('.box.dimmed')).toHaveCount(0);
});

test('the suspects or one node can be dumped again', async ({ page, view, ui, scratch }) => {
  await view(...EXAMPLE);
  await page.getByRole('button', { name: 'Dump the suspects again' }).click();
  const dialog = page.getByRole('dialog', { name: 'Dump again' });
  await expect(dialog).toContainText(/2 names at level L1.*about [\d.]+ kB/);
  const download = page.waitForEvent('download');
  await dialog.getByRole('link', { name: 'Download' }).first().click();
  expect(JSON.parse(readFileSync(await (await download).path(), 'utf8')).tensor.list).toContain(FAULT);

  await view(...story(scratch('runs')));
  await ui.row(CAST).locator('.cell').first().click();
  await page.getByRole('button', { name: 'Dump this node again' }).click();
  await expect(dialog.locator('pre').first()).toContainText(/MatMul-op4",\s+"Default\S+Cast-op5"/);
  await dialog.getByRole('tab', { name: 'Overflow' }).click();
  await expect(dialog.locator('pre').first()).toContainText('"dump_debug": "on"');
  await page.keyboard.press('Escape');
  await expect(dialog).toHaveCount(0);
});
