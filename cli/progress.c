/* A job in the foreground: progress on a terminal, and a clean stop on a signal. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/job.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
    interrupted = signal;
}

static bool report(void *context, uint32_t done, uint32_t total)
{
    (void)context;
    if (total > 1 && isatty(STDERR_FILENO))
        fprintf(stderr, done < total && !interrupted ? "\r%u of %u graphs" : "\r\033[K", done, total);
    return !interrupted;
}

pg_status pg_run_job_interactively(json_t **summary, const pg_options *options, pg_error *err)
{
    static const int signals[] = {SIGINT, SIGTERM};
    /* The first signal stops after the graphs in hand; a second stops at once. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART},
                     before[PG_COUNT(signals)];

    for (size_t i = 0; i < PG_COUNT(signals); i++)
        sigaction(signals[i], &action, &before[i]);
    pg_status status = pg_run_job(summary, options, &(pg_progress){report, NULL}, err);
    for (size_t i = 0; i < PG_COUNT(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    if (interrupted)
        raise(interrupted);
    return status;
}
