// The pictures of a pair of tensors.
import { rmSync } from 'node:fs';
import { writeTensorRun } from './support/dumps.js';
import { EXAMPLE, expect, test } from './support/viewer.js';

const SHAPE = [4, 256, 64];
const golden = (place) => Math.sin(place) + Math.sin(place * 0.37) + Math.sin(place * 2.93) + 0.3;

/** Rounding noise throughout; in head 2, one tile is off, and its element [2, 70, 20] most. */
function target(place) {
  const [head, token, channel] = [place >> 14, (place >> 6) & 255, place & 63];
  const inTile = head === 2 && token >> 5 === 2 && channel >> 4 === 1;
  const fault = !inTile ? 0 : token === 70 && channel === 20 ? 1 : 0.5 + 0.3 * Math.sin(place);
  return golden(place) * (1 + 1e-6 * Math.cos(place)) + fault;
}

function runs(scratch) {
  return [writeTensorRun(scratch('t'), SHAPE, target), writeTensorRun(scratch('g'), SHAPE, golden)];
}

/** The rows and the columns of the heat map in which something is plainly coloured. */
function hotCells(canvas) {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  const cells = [...Array(data.length / 4).keys()].filter((cell) => data[4 * cell + 3] > 64);
  const span = (numbers) => [Math.min(...numbers), Math.max(...numbers)];
  return [
    span(cells.map((cell) => Math.floor(cell / canvas.width))),
    span(cells.map((cell) => cell % canvas.width)),
  ];
}

test('a bad tile and its head show in the heat map', async ({ page, view, ui, scratch }) => {
  await view(...runs(scratch));
  await expect(ui.details).toContainText('most at element [2, 70, 20]');
  await expect(ui.details).toContainText('WorstIndex [2, 70, 20]');
  await ui.details.getByRole('button', { name: 'Elements' }).click();

  const sheet = page.getByRole('dialog', { name: 'Elements' });
  const canvas = sheet.locator('canvas');
  await expect(sheet.getByRole('status')).toContainText('[:, 70:72, 20] is off by up to 1');
  expect(await canvas.evaluate(hotCells)).toEqual([
    [32, 47],
    [16, 31],
  ]);
  await expect(sheet.getByRole('row')).toHaveCount(21);
  await expect(sheet.getByRole('row').nth(1)).toContainText('[2, 70, 20]');
  await expect(sheet.getByRole('region', { name: 'Values' }).locator('path')).toHaveCount(2);
  await expect(sheet.getByRole('region', { name: 'Errors' }).locator('path.off')).toBeVisible();
  await canvas.hover({ position: { x: 1, y: 1 } });
  await expect(sheet.getByRole('status')).toContainText('[:, 0:2, 0]');

  await sheet.getByRole('combobox', { name: 'Rows' }).selectOption('axis 0 (4)');
  await expect
    .poll(() => canvas.evaluate(hotCells))
    .toEqual([
      [2, 2],
      [16, 31],
    ]);
  await sheet.getByRole('combobox', { name: 'Columns' }).selectOption('axis 0 (4)');
  await expect
    .poll(() => canvas.evaluate(hotCells))
    .toEqual([
      [16, 31],
      [2, 2],
    ]);
  await page.keyboard.press('Escape');
  await expect(sheet).toBeHidden();
});

test('without the dumps the sheet says so, and the metrics stay', async ({ page, view, ui, scratch }) => {
  await view(...runs(scratch));
  await expect(ui.details).toContainText('Cosine');
  rmSync(scratch('g'), { recursive: true });
  await page.keyboard.press('e');
  await expect(page.getByRole('dialog')).toContainText('the dumps have been moved or changed');
});

test('statistics and HTML exports offer no pictures', async ({ page, view, openExport, ui, scratch }) => {
  await openExport(...runs(scratch));
  await expect(ui.details).toContainText('WorstIndex [2, 70, 20]');
  await expect(page.getByRole('button', { name: 'Elements' })).toHaveCount(0);
  await view(...EXAMPLE);
  await expect(ui.details).toContainText('output.0');
  await expect(page.getByRole('button', { name: 'Elements' })).toHaveCount(0);
});
