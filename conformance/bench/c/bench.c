// The C worker for `make bench`: `bench URL`. bench/worker.py has its lines.

#include <dlock.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static constexpr int PERMITS = 64;
static constexpr int COOLDOWN_MS = 60'000;
static constexpr size_t LONGEST_NAME = 512;
static constexpr size_t MOST_NAMES = 100'000;

typedef struct {
    pthread_t thread;
    size_t number, cycles;
    long *times;
} caller;

static const char *url;
static dlock_client *client;
static dlock_acquire_options *reading, *permit;
static struct {
    const char *feature;
    size_t callers, count;
    long end, hold_ms, pause_ms;
    char *names[MOST_NAMES];
} job;

static void require(bool holds, const char *or_else) {
    if (holds) return;
    (void)fprintf(stderr, "%s\n", or_else);
    exit(1);
}

static void must(dlock_status status) {
    if (status != DLOCK_OK) require(false, dlock_last_error());
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void rest(long ms) {
    if (ms) usleep((useconds_t)ms * 1000);
}

static bool is(const char *feature) {
    return strcmp(job.feature, feature) == 0;
}

static bool add_one(void *, const dlock_entry *seen, dlock_update *update) {
    long count = 0;
    if (seen) memcpy(&count, dlock_entry_value(seen), sizeof count);
    count++;
    return !dlock_update_set(update, &count, sizeof count);
}

static dlock_status lock_three(const char *name, dlock_lease **lease) {
    char three[3][LONGEST_NAME + 1];
    for (int at = 0; at < 3; at++)
        (void)snprintf(three[at], sizeof three[at], "%s%c", name, 'a' + at);
    const char *names[] = {three[0], three[1], three[2]};
    return dlock_lock_all(client, names, 3, NULL, lease);
}

static dlock_status enter_twice(const char *name, dlock_lease **outer) {
    dlock_lease *inner = NULL;
    dlock_acquire_options *options = dlock_acquire_options_new();
    must(dlock_acquire(client, name, NULL, outer));
    must(dlock_acquire_options_set_owner(options, dlock_lease_owner(*outer)));
    dlock_status status = dlock_acquire(client, name, options, &inner);
    dlock_lease_free(inner);
    dlock_acquire_options_free(options);
    return status;
}

static dlock_status begin(const char *name, dlock_lease **lease) {
    if (is("wait")) return dlock_acquire(client, name, NULL, lease);
    if (is("try")) return dlock_try_acquire(client, name, NULL, lease);
    if (is("shared")) return dlock_acquire(client, name, reading, lease);
    if (is("permits")) return dlock_acquire(client, name, permit, lease);
    if (is("re-entry")) return enter_twice(name, lease);
    if (is("lock_all")) return lock_three(name, lease);
    if (is("once")) return dlock_once(client, name, COOLDOWN_MS, NULL, lease);
    if (is("election")) return dlock_election_campaign(client, name, "me", NULL, lease);
    if (is("cell")) return dlock_cell_update(client, name, add_one, NULL, NULL, NULL);
    if (is("latch")) {
        must(dlock_latch_count_down(client, name, 1, NULL, NULL, NULL));
        must(dlock_latch_wait(client, name, 1, DLOCK_FOREVER, NULL));
        return dlock_latch_delete(client, name, 1, NULL);
    }
    if (is("inspect")) {
        dlock_claims *claims;
        must(dlock_inspect(client, name, NULL, &claims));
        dlock_claims_free(claims);
        return DLOCK_OK;
    }
    require(is("connect"), "unknown feature");
    dlock_client *other;
    must(dlock_connect(url, NULL, &other));
    dlock_status status = dlock_close(other);
    dlock_client_free(other);
    return status;
}

static void *work(void *argument) {
    caller *self = argument;
    for (size_t at = self->number, room = 0; now() < job.end; at += job.callers) {
        if (self->cycles == room) {
            room = room * 2 + 64;
            long *times = realloc(self->times, room * sizeof *times);
            require(times, "out of memory");
            self->times = times;
        }
        rest(job.pause_ms);
        long began = now();
        dlock_lease *lease = NULL;
        must(begin(job.names[at % job.count], &lease));
        if (lease) {
            rest(job.hold_ms);
            must(dlock_release(lease));
            dlock_lease_free(lease);
        }
        self->times[self->cycles++] = now() - began;
    }
    return NULL;
}

static void read_names(const char *path) {
    FILE *file = fopen(path, "r");
    require(file, "cannot open the names");
    while (job.count)
        free(job.names[--job.count]);
    char name[LONGEST_NAME + 2];
    while (job.count < MOST_NAMES && fgets(name, sizeof name, file))
        job.names[job.count++] = strndup(name, strcspn(name, "\n"));
    (void)fclose(file);
}

static void obey(char *line) {
    job.feature = strsep(&line, " ");
    job.callers = strtoul(line, &line, 10);
    long length_ms = strtol(line, &line, 10);
    job.hold_ms = strtol(line, &line, 10);
    job.pause_ms = strtol(line, &line, 10);
    line++;
    read_names(strsep(&line, "\n"));
    caller *callers = calloc(job.callers, sizeof *callers);
    require(callers, "out of memory");

    puts("started");
    job.end = now() + length_ms * 1000000;
    for (size_t at = 0; at < job.callers; at++) {
        callers[at].number = at;
        require(!pthread_create(&callers[at].thread, NULL, work, &callers[at]), "no thread");
    }
    for (size_t at = 0; at < job.callers; at++)
        pthread_join(callers[at].thread, NULL);
    puts("finished");

    const char *comma = "";
    putchar('[');
    for (caller *each = callers; each < callers + job.callers; each++) {
        for (size_t at = 0; at < each->cycles; at++, comma = ",")
            printf("%s%ld", comma, each->times[at]);
        free(each->times);
    }
    puts("]");
    free(callers);
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: bench URL");
    url = argv[1];
    reading = dlock_acquire_options_new();
    permit = dlock_acquire_options_new();
    must(dlock_acquire_options_set_shared(reading, true));
    must(dlock_acquire_options_set_limit(permit, PERMITS));
    must(dlock_connect(url, NULL, &client));
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    char line[4096];
    while (fgets(line, sizeof line, stdin))
        obey(line);
    dlock_client_free(client);
    return 0;
}
