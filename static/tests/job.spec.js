// The real job on the example pair: read the suspect, follow the error, search, and share a link.
import { EXAMPLE, FAULT, expect, test } from './support/viewer.js';

const LAST_LINEAR = 'Module.layers.1.mlp.down_proj.Linear.forward.0';

test.beforeEach(async ({ view, ui }) => {
  await view(...EXAMPLE);
  await expect(ui.title).toHaveText(FAULT);
});

async function goTo(page, ui, name) {
  await ui.search.fill(name);
  await ui.search.press('Enter');
  await expect(ui.title).toHaveText(name);
  await page.keyboard.press('Escape');
}

test('opens on the first suspect, with its reason and source line', async ({ page, ui }) => {
  await expect(ui.verdict).toContainText('The runs differ');
  await expect(page.getByText('Coverage')).toContainText('100%');
  await expect(ui.suspects.first()).toHaveAttribute('aria-current', 'true');
  await expect(ui.suspects.first()).toContainText(FAULT);
  await expect(ui.suspects.first().locator('.reason')).toContainText(/\d/);
  await expect(ui.suspects.first().locator('.source')).toContainText(/models\.py:\d+.*silu/);
  await expect(ui.selectedRow).toHaveAttribute('data-name', FAULT);
  await expect(ui.selectedRow).toBeInViewport();
  await expect(ui.details).toContainText('Paired because');
  await expect(ui.details.locator('.blamed')).toContainText('output.0');
  await expect(ui.details.locator('.blamed mark').first()).toBeVisible();
  expect(page.url()).not.toContain('token');
});

test('traces an inherited error back to where it began', async ({ page, ui }) => {
  await goTo(page, ui, LAST_LINEAR);
  await expect(ui.details.locator('.badge')).toHaveText('Inherited');
  await ui.details.getByRole('button', { name: 'Trace back' }).click();
  await expect(ui.title).toHaveText(FAULT);
  await expect(ui.results.first()).toContainText('layers.1.mlp.down_proj');
  await expect(ui.results.last()).toContainText(/silu\.1\.forward.*Origin/);
  await expect(page).toHaveURL(/trace=/);
  await page.goBack();
  await expect(ui.title).toHaveText(LAST_LINEAR);
});

test('an input leads to its producer, and an output to its consumer', async ({ ui }) => {
  await ui.details.getByTitle('Go to the producer').first().click();
  await expect(ui.title).toContainText(/linear/i);
  await ui.details.locator('[data-role=output]').getByTitle('Go to the consumer').first().click();
  await expect(ui.title).toHaveText(FAULT);
});

test('searches by text, pattern and filter, with next and previous', async ({ page, ui }) => {
  await page.keyboard.press('/');
  await page.keyboard.type('SILU');
  await expect(ui.results).toHaveCount(8);
  await page.getByRole('combobox', { name: 'Direction' }).selectOption('Forward');
  await expect(ui.results).toHaveCount(4);
  await page.getByRole('button', { name: 'Next result' }).click();
  await expect(ui.selectedRow).toHaveAttribute('data-name', 'Functional.silu.0.forward');
  await page.keyboard.press('N');
  await expect(ui.selectedRow).toHaveAttribute('data-name', 'Functional.silu.3.forward');
  await expect(ui.selectedRow).toBeInViewport();

  await page.getByRole('button', { name: 'Regular expression' }).click();
  await ui.search.fill('silu\\.[01]\\.');
  await expect(ui.results).toHaveCount(2);
  await page.getByRole('tabpanel').getByRole('button', { name: 'Error', exact: true }).click();
  await expect(ui.results).toHaveText([/silu\.1\.forward/]);
  await ui.search.fill('silu(');
  await expect(page.getByRole('tabpanel').getByRole('alert')).toContainText('parenthesis');
  await ui.search.fill('no such node');
  await expect(page.getByText('Nothing matches.')).toBeVisible();
});

test('filters by op type and micro step', async ({ page, ui }) => {
  await page.getByRole('tab', { name: 'Search' }).click();
  await page.getByRole('combobox', { name: 'Op type' }).selectOption('silu (8)');
  await expect(ui.results).toHaveCount(8);
  await page.getByRole('combobox', { name: 'Micro step' }).selectOption({ label: '1' });
  await expect(ui.results).toHaveCount(4);
  await expect(page.getByText('The filter hides the selected node.')).toBeVisible();
  await page.getByRole('button', { name: 'Show it' }).click();
  await expect(ui.selectedRow).toHaveAttribute('data-name', FAULT);
});

test('differences only hides what passes and keeps the way to the fault', async ({ page, ui }) => {
  const passing = ui.row('Module.layers.1.mlp.gate_proj.Linear.forward.0');
  await expect(passing).toBeVisible();
  await page.getByRole('switch', { name: 'Differences only' }).check();
  await expect(passing).toHaveCount(0);
  await expect(ui.selectedRow).toHaveAttribute('data-name', FAULT);
  await expect(
    ui.row('Module.layers.1.Block.forward.0').getByRole('img', { name: 'Error inside' }),
  ).toBeVisible();
});

test('the keyboard moves through the tree, however fast the keys come', async ({ page, ui }) => {
  for (const key of ['ArrowLeft', 'ArrowLeft']) await page.keyboard.press(key);
  await expect(ui.title).toHaveText('Module.layers.1.mlp.MLP.forward.0');
  await expect(ui.selectedRow).toHaveAttribute('aria-expanded', 'false');
  for (const key of ['ArrowRight', 'ArrowRight', 'j']) await page.keyboard.press(key);
  await expect(ui.title).toHaveText(FAULT);
  await page.keyboard.press('Home');
  await expect(ui.title).toContainText('embed_tokens');
  await page.keyboard.press(']');
  await expect(ui.title).toHaveText(FAULT);
  await page.keyboard.press('?');
  await expect(page.getByRole('dialog')).toContainText('Trace back to the origin');
  await page.keyboard.press('Escape');
  await expect(page.getByRole('dialog')).toHaveCount(0);
});

test('a link restores the view, and two tabs are independent', async ({ page, context, ui }) => {
  await goTo(page, ui, LAST_LINEAR);
  await ui
    .row('Module.layers.1.mlp.up_proj.Linear.forward.0')
    .getByRole('button', { name: 'Expand' })
    .first()
    .click();
  await page.getByRole('tab', { name: 'Stack' }).click();
  await expect(page).toHaveURL(/tab=stack/);

  const second = await context.newPage();
  const other = ui.of(second);
  await second.goto(page.url());
  await expect(other.selectedRow).toHaveAttribute('data-name', LAST_LINEAR);
  await expect(other.row('Module.layers.1.mlp.up_proj.Linear.forward.0')).toHaveAttribute(
    'aria-expanded',
    'true',
  );
  await expect(other.search).toHaveValue(LAST_LINEAR);
  await expect(second.getByRole('tab', { name: 'Stack' })).toHaveAttribute('aria-selected', 'true');
  await second.keyboard.press('Home');
  await expect(other.title).toContainText('embed_tokens');

  await page.reload();
  await expect(ui.selectedRow).toHaveAttribute('data-name', LAST_LINEAR);
});

test('the chart selects on a click and zooms on a drag', async ({ page, ui }) => {
  const chart = page.getByRole('img', { name: 'Error by execution order' });
  const whole = await page.getByText(/^records /).textContent();
  await page.keyboard.press('Home');
  await expect(ui.title).not.toHaveText(FAULT);
  await chart.locator('[data-state=error]').first().click();
  await expect(ui.title).toHaveText(FAULT);

  const { x, y, width } = await chart.boundingBox();
  await page.mouse.move(x + width * 0.3, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.5, y + 20, { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(/from=\d+&to=\d+/);
  await expect(page.getByText(/^records /)).not.toHaveText(whole);
  await page.getByRole('button', { name: 'Show all' }).click();
  await expect(page.getByText(/^records /)).toHaveText(whole);
});

test('copies a stack without navigator.clipboard, as over plain HTTP', async ({ page, ui }) => {
  await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }));
  await page.getByRole('tab', { name: 'Stack' }).click();
  await page.getByRole('tab', { name: 'Full' }).click();
  await expect(ui.details.locator('.stacks')).toContainText('_call_impl');
  await page.getByRole('button', { name: 'Copy stack' }).first().click();
  await ui.search.press('ControlOrMeta+v');
  await expect(ui.search).toHaveValue(/^File .*models\.py, line \d+.*_call_impl/);
});

test('remembers Chinese and the dark theme', async ({ page, ui }) => {
  await page.getByRole('button', { name: '中文' }).click();
  await page.keyboard.press('T');
  await page.reload();
  await expect(ui.verdict).toContainText('两次运行不一致');
  await expect(ui.suspects.first().locator('.reason')).toContainText(/误差在此突增.*输出误差 \d/);
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
});
