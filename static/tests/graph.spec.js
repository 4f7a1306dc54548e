import { chain, writeRun } from './support/dumps.js';
import { EXAMPLE, FAULT, expect, test } from './support/viewer.js';

const MODULE = 'Module.layers.1.mlp.up_proj.Linear.forward.0';

test.describe('on the example', () => {
  test.beforeEach(async ({ page, view, ui }) => {
    await view(...EXAMPLE);
    await page.getByRole('tab', { name: 'Graph' }).click();
    await expect(ui.box('Golden', FAULT)).toBeInViewport();
  });

  test('shows the suspect on both sides, with the error leaving it', async ({ ui }) => {
    await expect(ui.box('Target', FAULT)).toBeInViewport();
    await expect(ui.box('Target', FAULT)).toHaveAttribute('aria-current', 'true');
    await expect(ui.pane('Target').locator('.wire.touched[data-heat=noise]')).toHaveCount(1);
    await expect(ui.pane('Target').locator('.wire.touched[data-heat=large]')).toHaveCount(1);
    // What is closed is not laid out.
    await expect(ui.box('Target', 'Functional.silu.0.forward')).toHaveCount(0);
  });

  test('opens modules in step, or one side alone, and leaves them in place', async ({ page, ui }) => {
    const before = await ui.box('Target', MODULE).boundingBox();
    await ui.box('Target', MODULE).dblclick();
    await expect(ui.box('Target', MODULE)).toHaveClass(/open/);
    await expect(ui.box('Golden', MODULE)).toHaveClass(/open/);
    expect(Math.abs((await ui.box('Target', MODULE).boundingBox()).y - before.y)).toBeLessThan(3);
    await ui.box('Golden', MODULE).locator('.toggle').click();
    await expect(ui.box('Target', MODULE)).not.toHaveClass(/open/);

    await page.getByRole('switch', { name: 'In step' }).uncheck();
    await ui.box('Golden', MODULE).locator('.toggle').click();
    await expect(ui.box('Golden', MODULE)).toHaveClass(/open/);
    await expect(ui.box('Target', MODULE)).not.toHaveClass(/open/);
  });

  test('pans, zooms and fits, and a link keeps the view', async ({ page, ui }) => {
    const place = () => ui.box('Golden', FAULT).boundingBox();
    const start = await place();
    await page.keyboard.press('a');
    await expect.poll(async () => (await place()).x).toBeGreaterThan(start.x + 50);
    await page.keyboard.press('w');
    await expect.poll(async () => (await place()).width).toBeGreaterThan(start.width * 1.2);
    await expect(page).toHaveURL(/goldenCamera=[\d_]+1\.250/);
    const zoomed = await place();
    await page.reload();
    await expect.poll(async () => Math.abs((await place()).x - zoomed.x)).toBeLessThan(2);

    await ui
      .pane('Target')
      .getByRole('img', { name: 'Minimap' })
      .click({ position: { x: 20, y: 150 } });
    await expect(ui.box('Golden', FAULT)).not.toBeInViewport();
    await page.keyboard.press('f');
    await expect(ui.box('Golden', 'Module.embed_tokens.Embedding.forward.0')).toBeInViewport();
    await expect(ui.box('Golden', 'Module.layers.0.Block.backward.1')).toBeInViewport();
  });

  test('the menu goes to the matched node', async ({ page, ui }) => {
    await ui.box('Target', MODULE).click({ button: 'right' });
    await page.getByRole('menuitem', { name: 'Go to the matched node' }).click();
    await expect(ui.title).toHaveText(MODULE);
    await expect(page).toHaveURL(/side=golden/);
  });
});

test('pages a wide module, starting at the suspect', async ({ page, view, ui, scratch }) => {
  await view(writeRun(scratch('t'), chain(500, { 299: { gain: 2 } })), writeRun(scratch('g'), chain(500)));
  await page.keyboard.press('g');
  await expect(ui.box('Target', 'Torch.add.299.forward')).toBeInViewport();

  await ui.pane('Target').getByText('200 later').click();
  await expect(ui.box('Target', 'Torch.add.300.forward')).toBeInViewport();
  await expect(ui.box('Golden', 'Torch.add.300.forward')).toBeInViewport();
});

test('finds the golden node inside a wrapper that the target lacks', async ({ page, view, ui, scratch }) => {
  const [net] = chain(6);
  const wrapped = [{ name: 'Module.outer.Wrapper.forward.0', calls: [net] }];
  await view(writeRun(scratch('t'), chain(6, { 3: { gain: 2 } })), writeRun(scratch('g'), wrapped));
  await page.keyboard.press('g');
  await expect(ui.box('Golden', 'Torch.add.3.forward')).toHaveAttribute('aria-current', 'true');
  await expect(ui.box('Golden', 'Torch.add.3.forward')).toBeInViewport();
});

test('a NaN is followed along the edges of the golden run', async ({ page, view, ui, scratch }) => {
  await view(writeRun(scratch('t'), chain(4, { 1: { gain: NaN } })), writeRun(scratch('g'), chain(4)));
  await page.keyboard.press('g');
  await expect(ui.box('Target', 'Torch.add.1.forward')).toBeInViewport();
  await expect(ui.pane('Target').locator('.wire[data-heat=non-finite]')).toHaveCount(3);
});
