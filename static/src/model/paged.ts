// A list of any length, of which only the pages that were looked at are loaded.
import { type Signal, signal } from '@preact/signals';
import type { Range } from '../data/source';
import type { Page } from '../data/types';

export const PAGE_SIZE = 100;

interface Slot<Item> {
  items: Signal<Item[] | undefined>;
  loaded: Promise<void>;
}

export class PagedList<Item> {
  /** Known once any page has come. */
  total: number | undefined;
  private readonly pages = new Map<number, Slot<Item>>();

  constructor(
    private readonly load: (range: Range) => Promise<Page<Item>>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** A list whose first page has come. */
  static async open<Item>(
    load: (range: Range) => Promise<Page<Item>>,
    onError: (error: unknown) => void,
  ): Promise<PagedList<Item> & { total: number }> {
    const list = new PagedList(load, onError);
    await list.fetch(0);
    return list as PagedList<Item> & { total: number };
  }

  private page(index: number, onError?: (error: unknown) => void): Slot<Item> {
    const offset = index - (index % PAGE_SIZE);
    let slot = this.pages.get(offset);
    if (!slot) {
      const items = signal<Item[]>();
      const loaded = this.load({ offset, limit: PAGE_SIZE }).then((page) => {
        this.total = page.total;
        items.value = page.items;
      });
      loaded.catch((error: unknown) => {
        this.pages.delete(offset);
        onError?.(error);
      });
      slot = { items, loaded };
      this.pages.set(offset, slot);
    }
    return slot;
  }

  /** Takes a page that came with another answer, or only its total if it has no items. */
  add({ total, offset, items }: Page<Item>): void {
    this.total = total;
    if (items.length && !this.pages.has(offset))
      this.pages.set(offset, { items: signal(items), loaded: Promise.resolve() });
  }

  /** For views: undefined at first, and the view is drawn again when the item has come. */
  at(index: number): Item | undefined {
    return this.page(index, this.onError).items.value?.[index % PAGE_SIZE];
  }

  async fetch(index: number): Promise<Item | undefined> {
    const slot = this.page(index);
    await slot.loaded;
    return slot.items.peek()?.[index % PAGE_SIZE];
  }
}
