import { defineConfig } from '@playwright/test';
import { launchOptions } from './tests/support/programs.js';

export default defineConfig({
  testDir: 'tests',
  forbidOnly: true,
  workers: 1,
  // The binary may be a sanitised build on a busy machine.
  timeout: 120_000,
  expect: { timeout: 15_000 },
  reporter: 'list',
  use: { launchOptions: launchOptions(), viewport: { width: 1280, height: 800 }, locale: 'en' },
});
