// The tests' fixtures, and the parts of the page that they look at.
import { test as base, expect } from '@playwright/test';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { REPOSITORY, precigraph, startViewer } from './programs.js';

export { expect };
export const EXAMPLE = ['target', 'golden'].map((side) => join(REPOSITORY, 'examples', side));
export const FAULT = 'Functional.silu.1.forward';

function partsOf(page) {
  return {
    title: page.locator('.details h2'),
    details: page.getByRole('region', { name: 'Details' }),
    suspects: page.locator('.suspect'),
    verdict: page.getByRole('heading', { level: 1 }),
    rows: page.getByRole('treeitem'),
    selectedRow: page.getByRole('treeitem', { selected: true }),
    row: (name) => page.locator(`[role=treeitem][data-name="${name}"]`),
    results: page.getByRole('tabpanel').locator('.result'),
    search: page.getByRole('textbox', { name: 'Search' }),
    pane: (side) => page.getByRole('group', { name: side }),
    box: (side, name) => page.getByRole('group', { name: side }).locator(`.box[data-name="${name}"]`),
  };
}

export const test = base.extend({
  // No test passes if a page throws, breaks its Content-Security-Policy, opens a dialog or asks another host.
  context: async ({ context }, use) => {
    const faults = [];
    context.on('weberror', (error) => faults.push(error.error().stack));
    context.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
    context.on('console', (message) => {
      if (message.text().includes('Content Security Policy')) faults.push(message.text());
    });
    context.on('request', (request) => {
      if (!/^(http:\/\/127\.0\.0\.1:|file:|data:|blob:)/.test(request.url())) faults.push(request.url());
    });
    await use(context);
    expect(faults).toEqual([]);
  },

  // eslint-disable-next-line no-empty-pattern
  scratch: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'precigraph-browser-'));
    await use((name) => join(folder, name));
    rmSync(folder, { recursive: true });
  },

  ui: ({ page }, use) => use({ ...partsOf(page), of: partsOf }),

  /** Runs `precigraph view` on the paths and opens the address that it prints. */
  view: async ({ page, scratch }, use) => {
    void scratch; // The servers must stop before their folders go.
    const viewers = [];
    await use(async (...paths) => {
      const viewer = await startViewer(...paths);
      viewers.push(viewer);
      await page.goto(viewer.url);
      await expect(page.getByRole('tree')).toBeVisible();
      return viewer;
    });
    await Promise.all(viewers.map((viewer) => viewer.stop()));
  },

  /** Compares the runs with --format html and opens that file from disk. */
  openExport: ({ page, scratch }, use) =>
    use(async (target, golden) => {
      const folder = scratch('export');
      precigraph('compare', target, golden, '-o', folder, '--format', 'html');
      const file = readdirSync(folder).find((name) => name.endsWith('.html'));
      await page.goto(pathToFileURL(join(folder, file)).href);
    }),
});
