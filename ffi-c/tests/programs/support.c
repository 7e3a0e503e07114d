#include "support.h"

#include <dlfcn.h>

static pthread_mutex_t counters = PTHREAD_MUTEX_INITIALIZER;

void failed(const char *file, int line, const char *what) {
    (void)fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, what, dlock_last_error());
    const char *seed = getenv("DLOCK_SEED");
    if (seed) (void)fprintf(stderr, "DLOCK_SEED=%s\n", seed);
    _exit(1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void bump(int *counter) {
    pthread_mutex_lock(&counters);
    ++*counter;
    pthread_mutex_unlock(&counters);
}

int peek(const int *counter) {
    pthread_mutex_lock(&counters);
    int value = *counter;
    pthread_mutex_unlock(&counters);
    return value;
}

dlock_client *new_client(void) {
    dlock_client *client;
    OK(dlock_connect(NULL, NULL, &client));
    return client;
}

dlock_lease *hold(const dlock_client *client, const char *name) {
    dlock_lease *lease;
    OK(dlock_acquire(client, name, NULL, &lease));
    return lease;
}

dlock_lease *hold_for(const dlock_client *client, const char *name, int64_t ms) {
    dlock_lease *lease;
    dlock_acquire_options *options = dlock_acquire_options_new();
    OK(dlock_acquire_options_set_max_hold_ms(options, ms));
    OK(dlock_acquire(client, name, options, &lease));
    dlock_acquire_options_free(options);
    return lease;
}

dlock_acquire_options *cancellable(const dlock_cancel *cancel) {
    dlock_acquire_options *options = dlock_acquire_options_new();
    OK(dlock_acquire_options_set_cancel(options, cancel));
    return options;
}

bool is_free(const dlock_client *client, const char *name) {
    dlock_lease *lease;
    dlock_status status = dlock_try_acquire(client, name, NULL, &lease);
    if (status == DLOCK_TIMEOUT) return false;
    OK(status);
    OK(dlock_release(lease));
    dlock_lease_free(lease);
    return true;
}

pthread_t start_thread(void *(*body)(void *), void *data) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, data) == 0);
    return thread;
}

void meet(const char *word) {
    CHECK(puts(word) >= 0 && fflush(stdout) == 0 && getchar() == '\n');
}

void note_acquired(void *data, dlock_status status, dlock_lease *lease, const char *message) {
    outcome *result = data;
    result->status = status;
    result->lease = lease;
    (void)snprintf(result->message, sizeof result->message, "%s", message);
    bump(&result->calls);
}

void note_done(void *data, dlock_status status, const char *message) {
    note_acquired(data, status, NULL, message);
}

void note_lost(void *data, const char *message) {
    note_done(data, DLOCK_LOCK_LOST, message);
}

dlock_status await(const outcome *result) {
    UNTIL(peek(&result->calls));
    CHECK(peek(&result->calls) == 1);
    return result->status;
}

int main(int argc, char **argv) {
    char symbol[128];
    void (*body)(void);
    CHECK(argc == 2);
    (void)snprintf(symbol, sizeof symbol, "case_%s", argv[1]);
    *(void **)&body = dlsym(RTLD_DEFAULT, symbol);
    CHECK(body);
    body();
    return 0;
}
