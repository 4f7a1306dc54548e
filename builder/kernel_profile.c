/* Task classes and durations, from msprof's op_summary or the framework profiler's kernel_details. */
#include <glob.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/confine.h"
#include "base/files.h"
#include "base/groups.h"
#include "builder/builder.h"
#include "builder/csv.h"
#include "builder/kernel_dump.h"

const char *const pg_task_class_names[] = {"unknown", "ai-core", "ai-cpu", "communication", "other"};

struct task {
    double start, duration;
    uint32_t name, true_name, word; /* the first in `names`, the others in `words` */
};

struct pg_profile {
    char *path;
    pg_pool names, words; /* names are flattened */
    PG_VEC(struct task) tasks;
    pg_groups by_name;
};

/* The column is the verdict: an hcom_ op that ran as an AI CPU kernel is AI CPU. */
static pg_task_class class_of(const char *word)
{
    static const struct {
        const char *word;
        pg_task_class task_class;
    } classes[] = {{"AI_CORE", PG_TASK_AI_CORE},
                   {"AI_VECTOR_CORE", PG_TASK_AI_CORE},
                   {"MIX_AIC", PG_TASK_AI_CORE},
                   {"MIX_AIV", PG_TASK_AI_CORE},
                   {"AI_CPU", PG_TASK_AI_CPU},
                   {"HCCL", PG_TASK_COMMUNICATION},
                   {"COMMUNICATION", PG_TASK_COMMUNICATION},
                   {"HCCL_AI_CPU", PG_TASK_COMMUNICATION},
                   {"UNKNOWN", PG_TASK_UNKNOWN}};

    for (size_t i = 0; i < PG_COUNT(classes); i++)
        if (strcasecmp(word, classes[i].word) == 0)
            return classes[i].task_class;
    return pg_csv_is_missing(pg_view_of(word)) ? PG_TASK_UNKNOWN : PG_TASK_OTHER;
}

static pg_status read_table(pg_profile *profile, const char *path, pg_error *err)
{
    pg_text flattened = {0};
    pg_csv csv;

    pg_csv_open(&csv, path, err);
    pg_csv_next(&csv);
    uint32_t name = pg_csv_column(&csv, "Op Name|Name"),
             word = pg_csv_column(&csv, "Task Type|Accelerator Core"),
             start = pg_csv_column(&csv, "Task Start Time(us)|Start Time(us)"),
             duration = pg_csv_column(&csv, "Task Duration(us)|Duration(us)");
    if (name == PG_NONE || word == PG_NONE)
        pg_csv_fail(&csv, "the first row lacks the headings 'Op Name' and 'Task Type', or 'Name' and "
                          "'Accelerator Core'; name an op_summary or kernel_details file");
    while (pg_csv_next(&csv)) {
        struct task task = {0, -1};

        if (pg_csv_cell(&csv, name).size > PG_MAX_NAME || profile->words.bytes.count > PG_MAX_TEXT / 2)
            pg_csv_fail(&csv, "a name is over the limit of %d bytes, or all are over 1 GB", PG_MAX_NAME);
        if (pg_csv_column(&csv, "Task Type|Accelerator Core") == word) /* parts that were joined */
            continue;
        pg_csv_number(&task.start, NULL, &csv, start, "the start time");
        pg_csv_number(&task.duration, NULL, &csv, duration, "the duration");
        flattened.size = 0;
        pg_flatten_name(&flattened, pg_csv_cell(&csv, name));
        task.name = pg_pool_intern(&profile->names, pg_text_view(&flattened));
        task.true_name = pg_pool_intern(&profile->words, pg_csv_cell(&csv, name));
        task.word = pg_pool_intern(&profile->words, pg_csv_cell(&csv, word));
        PG_PUSH(profile->tasks, task);
    }
    free(flattened.at);
    return pg_csv_close(&csv);
}

static void *open_listing(const char *folder)
{
    return pg_open_listing(folder);
}

static struct dirent *next_entry(void *listing)
{
    return readdir(listing);
}

static void close_listing(void *listing)
{
    closedir(listing);
}

/* A folder may hold both kinds, for the same tasks; the parts of the first kind that it has are read. */
static pg_status read_folder(pg_profile *profile, const char *folder, pg_error *err)
{
    static const char *const patterns[] = {"{,*/,*/*/,*/*/*/}op_summary*.csv",
                                           "{,*/,*/*/}kernel_details*.csv"};
    pg_status status = PG_NOT_FOUND;

    for (size_t i = 0; i < PG_COUNT(patterns) && status == PG_NOT_FOUND; i++) {
        pg_text pattern = {0};
        glob_t found = {.gl_opendir = open_listing,
                        .gl_readdir = next_entry,
                        .gl_closedir = close_listing,
                        .gl_stat = stat,
                        .gl_lstat = lstat};

        for (const char *c = folder; *c; c++)
            pg_text_printf(&pattern, "%s%c", strchr("\\*?[]{},", *c) ? "\\" : "", *c);
        pg_text_printf(&pattern, "/%s", patterns[i]);
        if (glob(pg_text_string(&pattern), GLOB_BRACE | GLOB_ALTDIRFUNC, NULL, &found) == 0) {
            status = PG_OK;
            for (size_t part = 0; part < found.gl_pathc && status == PG_OK; part++)
                status = read_table(profile, found.gl_pathv[part], err);
            globfree(&found);
        }
        free(pattern.at);
    }
    return status != PG_NOT_FOUND
               ? status
               : pg_fail(err, PG_NOT_FOUND, "%s holds no op_summary*.csv or kernel_details.csv", folder);
}

static int earlier_first(const void *first, const void *second, void *tasks)
{
    uint32_t i = *(const uint32_t *)first, j = *(const uint32_t *)second;
    double a = ((struct task *)tasks)[i].start, b = ((struct task *)tasks)[j].start;

    return a < b ? -1 : a > b ? 1 : (i > j) - (i < j);
}

pg_status pg_profile_read(pg_profile **out, const char *path, pg_error *err)
{
    pg_profile *profile = *out = pg_alloc(1, sizeof *profile);
    pg_status status = pg_is_folder(path) ? read_folder(profile, path, err) : read_table(profile, path, err);
    uint32_t *names = pg_alloc_ids(profile->tasks.count);

    profile->path = pg_copy_string(path);
    for (uint32_t i = 0; i < profile->tasks.count; i++)
        names[i] = profile->tasks.at[i].name;
    profile->by_name = pg_group(NULL, profile->tasks.count, names, profile->names.ends.count);
    for (uint32_t name = 0; name < profile->names.ends.count; name++) {
        pg_span span = pg_group_span(&profile->by_name, name);

        qsort_r(profile->by_name.ids.at + span.first, span.count, sizeof(uint32_t), earlier_first,
                profile->tasks.at);
    }
    free(names);
    return status;
}

void pg_profile_free(pg_profile *profile)
{
    if (!profile)
        return;
    pg_pool_free(&profile->names);
    pg_pool_free(&profile->words);
    pg_groups_free(&profile->by_name);
    free(profile->tasks.at);
    free(profile->path);
    free(profile);
}

/* What can be said of all the rows of one name: their word, if they agree on the class, and their mean time.
 */
static struct task typical_task(const pg_profile *profile, pg_span rows)
{
    struct task typical = profile->tasks.at[profile->by_name.ids.at[rows.first]];
    pg_task_class first = class_of(pg_pool_get(&profile->words, typical.word).at);
    uint32_t timed = 0;
    double sum = 0;

    for (uint32_t i = rows.first; i < rows.first + rows.count; i++) {
        const struct task *task = &profile->tasks.at[profile->by_name.ids.at[i]];

        if (task->word != typical.word && class_of(pg_pool_get(&profile->words, task->word).at) != first)
            return (struct task){0, -1, typical.name, typical.true_name, PG_NONE};
        timed += task->duration >= 0;
        sum += PG_MAX(task->duration, 0);
    }
    typical.duration = timed ? sum / timed : -1;
    return typical;
}

void pg_apply_profile(pg_kernel_dump *dump, const pg_profile *profile)
{
    pg_graph *graph = dump->graph;
    uint32_t *calls = pg_alloc(graph->stems.count, sizeof *calls), joined = 0;
    struct task *typical = pg_alloc(graph->stems.count, sizeof *typical);

    PG_EACH (node, graph->records)
        calls[graph->nodes.at[*node].stem] = graph->nodes.at[*node].call + 1;
    PG_EACH (node, graph->records) {
        uint32_t stem = graph->nodes.at[*node].stem, call = graph->nodes.at[*node].call;
        uint32_t name = pg_pool_find(&profile->names, pg_graph_string(graph, graph->stems.at[stem].name));
        pg_kernel_facts *kernel = &graph->kernels.at[*node];

        if (name == PG_NONE)
            continue;
        pg_span rows = pg_group_span(&profile->by_name, name);
        bool in_step = rows.count == calls[stem];
        if (!in_step && !call)
            typical[stem] = typical_task(profile, rows);
        struct task task =
            in_step ? profile->tasks.at[profile->by_name.ids.at[rows.first + call]] : typical[stem];
        pg_view true_name = pg_pool_get(&profile->words, task.true_name);
        if (!pg_view_equal(true_name, pg_pool_get(&profile->names, name))) /* else it was flattened too */
            kernel->true_name = pg_dump_string(dump, true_name);
        if (task.word == PG_NONE)
            continue;
        kernel->task_type = pg_dump_string(dump, pg_pool_get(&profile->words, task.word));
        kernel->task_class = (uint8_t)class_of(pg_pool_get(&profile->words, task.word).at);
        kernel->duration = (float)task.duration;
        kernel->duration_is_mean = !in_step && rows.count > 1;
        joined++;
    }
    pg_graph_notice(graph, false,
                    pg_format("%s gives the task of %u of the %u kernels in %s", profile->path, joined,
                              graph->records.count, pg_graph_string(graph, graph->header.folder).at));
    free(calls);
    free(typical);
}
