#include "server/library.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/json_write.h"

enum { MOST_RESULTS = 256, TREE_BYTES_PER_CHARACTER = 10 };

/* Locks are taken in this order: pg_served.editing, shelf.loading, pg_library.lock. Only the last is on the
 * path of a request for an open graph, and nothing slow is done under it. */
struct shelf {
    pthread_mutex_t loading;
    pg_open_graph *graph; /* or NULL */
    TAILQ_ENTRY(shelf) by_use;
};

struct pg_served {
    pg_library *library;
    char *id;
    pg_result *result;
    struct shelf *shelves; /* by graph */
    pthread_mutex_t editing;
    pg_text summary;
    size_t size;              /* without its graphs */
    _Atomic uint32_t holders; /* the library is one, until it lets go */
    _Atomic uint32_t changes;
    pg_answers *memory;
};

struct pg_library {
    pthread_mutex_t lock;       /* guards the members below, each summary, and each shelf's graph */
    PG_VEC(pg_served *) served; /* most recently used last */
    TAILQ_HEAD(, shelf) filled; /* least recently used first */
    size_t budget, size, size_of_results;
};

pg_library *pg_library_new(size_t budget)
{
    pg_library *library = pg_alloc(1, sizeof *library);

    pthread_mutex_init(&library->lock, NULL);
    TAILQ_INIT(&library->filled);
    library->budget = budget;
    return library;
}

size_t pg_default_budget(void)
{
    return PG_MIN((size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)sysconf(_SC_PAGESIZE), (size_t)2 << 30);
}

size_t pg_library_size(pg_library *library)
{
    pthread_mutex_lock(&library->lock);
    size_t size = library->size;
    pthread_mutex_unlock(&library->lock);
    return size;
}

static pg_open_graph *clear_shelf(pg_library *library, struct shelf *shelf)
{
    pg_open_graph *graph = shelf->graph;

    if (!graph)
        return NULL;
    TAILQ_REMOVE(&library->filled, shelf, by_use);
    library->size -= graph->size;
    shelf->graph = NULL;
    return graph;
}

void pg_served_release(pg_served *served)
{
    if (!served || --served->holders > 0)
        return;
    for (uint32_t index = 0; index < served->result->graphs.count; index++) {
        pthread_mutex_lock(&served->library->lock);
        pg_open_graph *graph = clear_shelf(served->library, &served->shelves[index]);
        pthread_mutex_unlock(&served->library->lock);
        pg_open_graph_release(graph);
        pthread_mutex_destroy(&served->shelves[index].loading);
    }
    pthread_mutex_destroy(&served->editing);
    pg_answers_free(served->memory);
    pg_result_free(served->result);
    free(served->shelves);
    free(served->summary.at);
    free(served->id);
    free(served);
}

void pg_library_free(pg_library *library)
{
    if (!library)
        return;
    PG_EACH (served, library->served)
        pg_served_release(*served);
    free(library->served.at);
    pthread_mutex_destroy(&library->lock);
    free(library);
}

static void enlist(pg_library *library, pg_served *served)
{
    PG_PUSH(library->served, served);
    library->size += served->size;
    library->size_of_results += served->size;
}

static pg_served *delist(pg_library *library, uint32_t index)
{
    pg_served **place = &library->served.at[index], *served = *place;

    memmove(place, place + 1, (--library->served.count - index) * sizeof(pg_served *));
    library->size -= served->size;
    library->size_of_results -= served->size;
    return served;
}

static pg_served *delist_by_id(pg_library *library, pg_view id)
{
    for (uint32_t i = library->served.count; i-- > 0;)
        if (pg_view_is(id, library->served.at[i]->id))
            return delist(library, i);
    return NULL;
}

pg_served *pg_library_add(pg_library *library, const char *id, pg_result *result)
{
    pg_served *served = pg_alloc(1, sizeof *served);
    PG_VEC(pg_served *) closed = {0};

    *served = (pg_served){library,      pg_copy_string(id),
                          result,       pg_alloc(result->graphs.count, sizeof(struct shelf)),
                          .holders = 2, .memory = pg_answers_new(free)};
    for (uint32_t index = 0; index < result->graphs.count; index++)
        pthread_mutex_init(&served->shelves[index].loading, NULL);
    pthread_mutex_init(&served->editing, NULL);
    pg_summary_print(&served->summary, result->summary);
    served->size = served->summary.size * TREE_BYTES_PER_CHARACTER;
    pthread_mutex_lock(&library->lock);
    enlist(library, served);
    /* One that is held stays, or it could be opened twice, and an edit of one would not show in the other. */
    for (uint32_t i = 0; i < library->served.count && (library->served.count > MOST_RESULTS ||
                                                       library->size_of_results > library->budget / 4);) {
        if (library->served.at[i]->holders == 1)
            PG_PUSH(closed, delist(library, i));
        else
            i++;
    }
    pthread_mutex_unlock(&library->lock);
    PG_EACH (old, closed)
        pg_served_release(*old);
    free(closed.at);
    return served;
}

pg_served *pg_library_find(pg_library *library, pg_view id)
{
    pthread_mutex_lock(&library->lock);
    pg_served *found = delist_by_id(library, id);
    if (found) {
        found->holders++;
        enlist(library, found);
    }
    pthread_mutex_unlock(&library->lock);
    return found;
}

void pg_library_remove(pg_library *library, const char *id)
{
    pthread_mutex_lock(&library->lock);
    pg_served *found = delist_by_id(library, pg_view_of(id));
    pthread_mutex_unlock(&library->lock);
    pg_served_release(found);
}

const char *pg_served_id(const pg_served *served)
{
    return served->id;
}

const pg_result *pg_served_result(const pg_served *served)
{
    return served->result;
}

void pg_served_write_summary(pg_text *out, pg_served *served)
{
    pg_json_begin(out, "summary");
    pthread_mutex_lock(&served->library->lock);
    pg_text_add_view(out, pg_text_view(&served->summary));
    pthread_mutex_unlock(&served->library->lock);
}

json_t *pg_served_summary(pg_served *served)
{
    pg_text text = {0};

    pthread_mutex_lock(&served->library->lock);
    pg_text_add_view(&text, pg_text_view(&served->summary));
    pthread_mutex_unlock(&served->library->lock);
    json_t *summary = json_loadb(text.at, text.size, 0, NULL);
    free(text.at);
    return summary;
}

pg_status pg_served_recall(pg_answer **out, pg_served *served, const char *question, pg_work_out *work_out,
                           void *context, pg_error *err)
{
    char *dated = pg_format("%u %s", served->changes, question);
    pg_status status = pg_recall(out, served->memory, dated, work_out, context, err);

    free(dated);
    return status;
}

static pg_open_graph *open_graph(pg_edited edited)
{
    pg_open_graph *graph = pg_alloc(1, sizeof *graph);

    graph->edited = edited;
    graph->query = pg_query_new(edited.comparison);
    graph->size = pg_query_size(graph->query);
    graph->holders = 1;
    return graph;
}

pg_open_graph *pg_open_graph_hold(pg_open_graph *graph)
{
    graph->holders++;
    return graph;
}

void pg_open_graph_release(pg_open_graph *graph)
{
    if (!graph || --graph->holders > 0)
        return;
    pg_query_free(graph->query);
    pg_edited_free(&graph->edited);
    free(graph);
}

static pg_open_graph *take_from_shelf(pg_library *library, struct shelf *shelf)
{
    pthread_mutex_lock(&library->lock);
    pg_open_graph *graph = shelf->graph;
    if (graph) {
        pg_open_graph_hold(graph);
        TAILQ_REMOVE(&library->filled, shelf, by_use);
        TAILQ_INSERT_TAIL(&library->filled, shelf, by_use);
    }
    pthread_mutex_unlock(&library->lock);
    return graph;
}

pg_open_graph *pg_served_if_open(pg_served *served, uint32_t index)
{
    return take_from_shelf(served->library, &served->shelves[index]);
}

static void put_on_shelf(pg_library *library, struct shelf *shelf, pg_open_graph *graph)
{
    PG_VEC(pg_open_graph *) closed = {0};

    pthread_mutex_lock(&library->lock);
    if (shelf->graph)
        PG_PUSH(closed, clear_shelf(library, shelf));
    while (library->size + graph->size > library->budget && !TAILQ_EMPTY(&library->filled))
        PG_PUSH(closed, clear_shelf(library, TAILQ_FIRST(&library->filled)));
    shelf->graph = pg_open_graph_hold(graph);
    library->size += graph->size;
    TAILQ_INSERT_TAIL(&library->filled, shelf, by_use);
    pthread_mutex_unlock(&library->lock);
    PG_EACH (old, closed)
        pg_open_graph_release(*old);
    free(closed.at);
}

pg_status pg_served_acquire(pg_open_graph **out, pg_served *served, uint32_t index, pg_error *err)
{
    struct shelf *shelf = &served->shelves[index];
    pg_status status = PG_OK;
    pg_edited edited;

    if ((*out = take_from_shelf(served->library, shelf)))
        return PG_OK;
    pthread_mutex_lock(&shelf->loading);
    if (!(*out = take_from_shelf(served->library, shelf)) &&
        (status = pg_edited_load(&edited, served->result, index, err)) == PG_OK) {
        *out = open_graph(edited);
        put_on_shelf(served->library, shelf, *out);
    }
    pthread_mutex_unlock(&shelf->loading);
    return status;
}

static void replace_summary(pg_served *served, const json_t *summary)
{
    pg_text text = {0};

    pg_summary_print(&text, summary);
    pthread_mutex_lock(&served->library->lock);
    free(served->summary.at);
    served->summary = text;
    pthread_mutex_unlock(&served->library->lock);
}

pg_status pg_served_change(pg_open_graph **out, pg_served *served, uint32_t index, pg_change change,
                           pg_error *err)
{
    struct shelf *shelf = &served->shelves[index];
    pg_edited edited;
    json_t *summary;

    *out = NULL;
    pthread_mutex_lock(&served->editing);
    pthread_mutex_lock(&shelf->loading);
    pg_status status = pg_edits_change(&edited, &summary, served->result, index, change, err);
    if (status == PG_OK) {
        *out = open_graph(edited);
        put_on_shelf(served->library, shelf, *out);
        replace_summary(served, summary);
        served->changes++;
        json_decref(summary);
    }
    pthread_mutex_unlock(&shelf->loading);
    pthread_mutex_unlock(&served->editing);
    return status;
}
