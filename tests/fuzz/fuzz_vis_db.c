/* A .vis.db: its bytes, or else a saved .vis.config, the task, a stack and then the cells of its nodes. Few
 * changes to the bytes would get past SQLite. */
#include <sqlite3.h>
#include <stdio.h>

#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static const char *const statements[] = {
    "CREATE TABLE tb_config AS SELECT ? AS graph_type, ? AS task",
    "CREATE TABLE tb_stack AS SELECT ? AS id, ? AS stack_info",
    "CREATE TABLE tb_nodes (step INTEGER, rank INTEGER, data_source, node_order INTEGER, node_name, "
    "node_type,"
    " up_node, micro_step_id, modified, stack_id, sub_nodes, matched_node_link, input_data, output_data)",
    "INSERT INTO tb_nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"};

static void write_database(const char *path, pg_view cells)
{
    sqlite3 *database;

    sqlite3_open(path, &database);
    sqlite3_exec(database, "PRAGMA synchronous = OFF; BEGIN", NULL, NULL, NULL);
    for (size_t i = 0; i < PG_COUNT(statements); i++) {
        sqlite3_stmt *row;

        sqlite3_prepare_v2(database, statements[i], -1, &row, NULL);
        do {
            for (int column = 1; column <= sqlite3_bind_parameter_count(row); column++) {
                pg_view cell = take_file(&cells);

                sqlite3_bind_text(row, column, cell.size ? cell.at : NULL, (int)cell.size, SQLITE_STATIC);
            }
            require(sqlite3_step(row) == SQLITE_DONE);
            sqlite3_reset(row);
        } while (i + 1 == PG_COUNT(statements) && cells.size);
        sqlite3_finalize(row);
    }
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(database);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data, size};
    bool is_whole = pg_view_starts(input, "SQLite format 3");
    const char *path = scratch_file("input.vis.db", is_whole ? input : pg_view_of(""));

    scratch_file("input.vis.config", is_whole ? pg_view_of("{}") : take_file(&input));
    if (!is_whole)
        write_database(path, input);
    check_import(path, size % 4 == 0);
    return 0;
}
