// Names and stacks come from files, so markup in them must stay text.
import { writeRun } from './support/dumps.js';
import { expect, test } from './support/viewer.js';

const MARKUP = `</script><!--<img src=x onerror=alert(1)><u id="injected">&amp;'#%+ 名`;
const MODULE = `Module.${MARKUP}.Net.forward.0`;
const API = `Torch.${MARKUP}.0.forward`;

function run(folder, gain) {
  const frame = `File /code/<u>model.py, line 7, in <module>, \n y = f("${MARKUP}")`;
  const faulty = { name: API, gain, frame, extra: { type: 'str', value: MARKUP } };
  return writeRun(folder, [
    { name: MODULE, calls: [{ name: 'Torch.add.0.forward' }, faulty, { name: 'Torch.add.1.forward' }] },
  ]);
}

for (const from of ['the server', 'an HTML export']) {
  test(`markup stays text in ${from}`, async ({ page, view, openExport, ui, scratch }) => {
    const injected = page.locator('#injected, img, u');
    await (from === 'the server' ? view : openExport)(run(scratch('<u>t'), 2), run(scratch('<u>g'), 1));
    await expect(ui.title).toHaveText(API);
    await expect(ui.selectedRow).toContainText(MARKUP);
    await expect(ui.suspects.first().locator('code')).toContainText(MARKUP);
    await expect(ui.details.locator('.slots')).toContainText(MARKUP);
    await expect(ui.details.locator('.stacks')).toContainText(MARKUP);
    await expect(injected).toHaveCount(0);

    await ui.search.fill(MARKUP);
    await expect(ui.results).toHaveCount(2);
    await page.getByRole('tab', { name: 'Graph' }).click();
    await expect(ui.pane('Golden').locator('.box[aria-current=true]')).toHaveAttribute('data-name', API);
    await expect(injected).toHaveCount(0);

    await expect(page).toHaveURL(/mode=graph/);
    await page.reload();
    await expect(ui.title).toHaveText(API);
    await expect(ui.search).toHaveValue(MARKUP);
  });
}
