// Random calls that the header allows, from several threads and from callbacks. DLOCK_SEED chooses
// them, and DLOCK_SECONDS says for how long.

#include "fuzz.h"

enum { THREADS = 4, LEAST_STEPS = 200 };

static double deadline;
static int logins_set, logins_freed;

static bool on_login(void *data, dlock_credentials *credentials) {
    // Valgrind sees this if the data has been freed.
    bump(data);
    OK(dlock_credentials_set(credentials, NULL, NULL));
    return true;
}

static void free_login(void *data) {
    free(data);
    bump(&logins_freed);
}

static void step_connect(void) {
    dlock_client_options *options = one_in(2) ? dlock_client_options_new() : NULL;
    if (options) OK(dlock_client_options_set_ms(options, "ttl", 1000 + below(2000)));
    if (options && one_in(2)) {
        bump(&logins_set);
        OK(dlock_client_options_set_credentials(options, on_login, calloc(1, sizeof(int)),
                                                free_login));
    }
    bool is_bad = options && one_in(8);
    if (is_bad) OK(dlock_client_options_set(options, one_in(2) ? "ttl" : "unknown", "1"));
    dlock_client *client = UNWRITTEN;
    dlock_status status = (one_in(2) ? dlock_connect : dlock_client_new)(NULL, options, &client);
    CHECK(is_bad ? status == DLOCK_INVALID_ARGUMENT
                 : status == DLOCK_OK || status == DLOCK_UNAVAILABLE);
    dlock_client_options_free(options);
    if (yields(status == DLOCK_OK, (void *)&client)) share(CLIENT, client);
}

static void close_client(call *it) {
    dlock_client *client = it->client->handle;
    // A second close succeeds, and none can be cancelled.
    it->was_closed = it->was_cancelled = false;
    if (client) bump(&it->client->ending);
    if (one_in(2)) {
        call *data = detach(it);
        started(it, data, dlock_close_async(client, on_done, data));
    } else if (JUDGE(it, dlock_close(client))) {
        bump(&it->client->ended);
    }
}

static void step_client(void) {
    call it = begin(0);
    if (!it.client->handle || peek(&it.client->ending) || one_in(30)) step_connect();
    if (one_in(20)) {
        close_client(&it);
    } else if (one_in(2)) {
        call *data = detach(&it);
        started(&it, data, dlock_ready_async(it.client->handle, it.cancel->handle, on_done, data));
    } else {
        JUDGE(&it, dlock_ready(it.client->handle, it.cancel->handle));
    }
    if (one_in(60)) discard(CLIENT);
    end(&it);
}

static void step_cancel(void) {
    object *cancel = borrow(CANCEL);
    if (cancel->handle && one_in(6)) {
        bump(&cancel->ending);
        dlock_cancel_trigger(cancel->handle);
        bump(&cancel->ended);
        CHECK(dlock_cancel_triggered(cancel->handle));
    }
    give_back(cancel);
    share(CANCEL, dlock_cancel_new());
}

static void on_log(void *data, dlock_log_level level, const char *message) {
    // Errors are bugs in dlock.
    if (level == DLOCK_LOG_ERROR) failed(__FILE__, __LINE__, message);
    if (one_in(8)) OK(dlock_set_log_callback(on_log, data));
}

static void step_other(void) {
    char name[16];
    size_t size = below(sizeof name);
    memset(name, '!', sizeof name);
    dlock_status status = dlock_stripe("a", "key", (int64_t)below(1000) - 9, size, name);
    CHECK(status == DLOCK_OK ? strlen(name) < size
                             : status == DLOCK_INVALID_ARGUMENT && *name == '!');
    CHECK(name[size] == '!' && *dlock_status_name((int)below(20) - 5));
    OK(dlock_set_log_callback(one_in(4) ? NULL : on_log, NULL));
}

void any_step(void) {
    static void (*const steps[])(void) = {
        step_acquire, step_acquire, step_acquire, step_acquire, step_lease,    step_lease,
        step_lease,   step_lease,   step_lease,   step_lease,   step_cell,     step_latch,
        step_client,  step_client,  step_cancel,  step_other,   step_election, step_operator,
    };
    steps[below(COUNT(steps))]();
}

static void *take_steps(void *seed) {
    seed_thread(*(uint64_t *)seed);
    for (int step = 0; step < LEAST_STEPS || (now() < deadline && has_room()); step++)
        any_step();
    return NULL;
}

CASE(fuzz) {
    const char *seed = getenv("DLOCK_SEED"), *seconds = getenv("DLOCK_SECONDS");
    CHECK(seed && seconds);
    deadline = now() + strtod(seconds, NULL);
    uint64_t seeds[THREADS];
    pthread_t threads[THREADS];
    for (size_t at = 0; at < THREADS; at++) {
        seeds[at] = strtoull(seed, NULL, 10) * THREADS + at;
        threads[at] = start_thread(take_steps, &seeds[at]);
    }
    for (size_t at = 0; at < THREADS; at++)
        CHECK(pthread_join(threads[at], NULL) == 0);
    // With every lease freed, even the waits without end must finish.
    discard_all();
    UNTIL(peek(&finished) == peek(&pending));
    UNTIL(peek(&logins_freed) == peek(&logins_set));
    OK(dlock_set_log_callback(NULL, NULL));
}
