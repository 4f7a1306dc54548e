#include "cli/stop.h"

#include <semaphore.h>
#include <signal.h>
#include <stddef.h>

static sem_t stop_requests;

static void request_stop(int signal)
{
    (void)signal;
    sem_post(&stop_requests);
}

void pg_catch_stop_signals(void)
{
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART}, hangup;

    sem_init(&stop_requests, 0, 0);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool pg_stop_was_asked(void)
{
    return sem_trywait(&stop_requests) == 0;
}

void pg_wait_for_stop(void)
{
    while (sem_wait(&stop_requests) != 0)
        continue;
}
