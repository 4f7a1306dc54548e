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

struct status_line {
    bool is_shown, has_bar;
};

static bool report(void *context, uint32_t done, uint32_t total)
{
    struct status_line *line = context;

    if (total > 1 && !line->has_bar && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%u of %u graphs", done, total);
        line->is_shown = true;
    }
    return !interrupted;
}

static bool report_tensors(void *context, double share, uint64_t bytes, double seconds)
{
    static const char full[] = "########################";
    enum { WIDTH = sizeof full - 1, LONGEST_WAIT = 999 * 3600 };

    if (share > 0 && isatty(STDERR_FILENO)) {
        int left = (int)PG_MIN(seconds * (1 - share) / share + 0.5, LONGEST_WAIT);

        fprintf(stderr, "\r[%-*.*s] %3.0f%%  %.1f GB at %.2f GB/s, %d:%02d:%02d left\033[K", WIDTH,
                (int)(share * WIDTH), full, 100 * share, (double)bytes / 1e9, (double)bytes / 1e9 / seconds,
                left / 3600, left / 60 % 60, left % 60);
        *(struct status_line *)context = (struct status_line){true, true};
    }
    return !interrupted;
}

pg_status pg_run_job_interactively(json_t **summary, const pg_options *options, pg_error *err)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* The first signal stops after the work in hand; a second stops at once. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART},
                     before[PG_COUNT(signals)];
    struct status_line line = {0};

    for (size_t i = 0; i < PG_COUNT(signals); i++)
        if (sigaction(signals[i], NULL, &before[i]) == 0 &&
            before[i].sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, NULL);
    pg_status status = pg_run_job(summary, options, &(pg_progress){report, &line, report_tensors}, err);
    if (line.is_shown)
        fputs("\r\033[K", stderr);
    for (size_t i = 0; i < PG_COUNT(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    if (interrupted)
        raise(interrupted);
    return status;
}
