/* compare/elementwise.h: the pass that compares the files of every pair of slots that has two.
 * Each file is read, even where an earlier one has the same statistics: its values may have changed places.
 */
#ifndef PG_COMPARE_ELEMENTWISE_H
#define PG_COMPARE_ELEMENTWISE_H
#include "compare/compare.h"
#include "compare/tiles.h"

/* Follows pairing. Fills comparison->tensors, and puts what it finds into the slot pairs. Fails only if the
 * watcher, which may be NULL, cancels it. */
pg_status pg_compare_tensors(pg_comparison *comparison, const pg_watcher *watcher, pg_error *err);

/* The same for new matches between the graphs of `base`, whose findings are kept. Only pairs that are new are
 * read; if the dumps are gone, those go by their statistics. */
void pg_recompare_tensors(pg_comparison *comparison, const pg_comparison *base);

/* The two dump_tensor_data folders. False, with none open, if a dump is no longer the one that was compared.
 */
bool pg_reopen_dumps(pg_tensor_folder folders[PG_SIDE_COUNT], const pg_comparison *comparison);
void pg_close_dumps(const pg_tensor_folder folders[PG_SIDE_COUNT]);

/* Opens the files of two slots, and plans their tiles. */
pg_tensor_outcome pg_open_tensor_pair(pg_tiles *tiles, const pg_tensor_folder folders[PG_SIDE_COUNT],
                                      const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT]);
bool pg_pair_is_masked(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT]);
#endif
