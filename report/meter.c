#include "report/meter.h"

#include <time.h>

static const double seconds_between_reports = 0.1;

static bool report(const pg_meter *meter)
{
    const pg_progress *progress = meter->progress;
    /* The graphs that are not yet read are taken to be like those that are. */
    double planned = (double)meter->total.planned * PG_MAX((double)*meter->graphs / meter->graphs_planned, 1);

    return progress->report_tensors
               ? progress->report_tensors(progress->context, (double)meter->total.done / planned,
                                          meter->total.bytes, meter->reported - meter->started)
               : progress->report(progress->context, *meter->graphs_finished, *meter->graphs);
}

bool pg_meter_advance(void *context, pg_tensor_work work)
{
    pg_meter *meter = context;
    struct timespec clock;

    if (!meter->progress)
        return true;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    pthread_mutex_lock(meter->lock);
    if (!meter->graphs_planned)
        meter->started = meter->reported = now;
    meter->graphs_planned += work.planned > 0;
    meter->total.planned += work.planned;
    meter->total.done += work.done;
    meter->total.bytes += work.bytes;
    if (!meter->cancelled && now - meter->reported >= seconds_between_reports) {
        meter->reported = now;
        meter->cancelled = !report(meter);
    }
    bool go_on = !meter->cancelled;
    pthread_mutex_unlock(meter->lock);
    return go_on;
}
