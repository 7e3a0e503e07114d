// Signals, fork, exit and memory.

#include "support.h"

#include <signal.h>
#include <sys/wait.h>

static dlock_client *client;
static dlock_lease *lease;
static dlock_cancel *cancel;

static void join_child(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void trigger(int number) {
    (void)number;
    dlock_cancel_trigger(cancel);
}

static void leave(int number) {
    (void)number;
    exit(0);
}

static void wait_for_sigint(void (*handler)(int)) {
    dlock_lease *none;
    client = new_client();
    lease = hold(client, "job");
    cancel = dlock_cancel_new();
    CHECK(sigaction(SIGINT, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    CHECK(dlock_acquire(client, "job", cancellable(cancel), &none) == DLOCK_CANCELLED);
    meet("cancelled");
}

CASE(sigint_cancels) {
    wait_for_sigint(trigger);
}

CASE(sigint_exits) {
    wait_for_sigint(leave);
}

static void *wait_then_notice_cancel(void *unused) {
    dlock_lease *granted = hold(client, "job");
    dlock_lease_free(granted);
    pthread_testcancel();
    return unused;
}

CASE(pthread_cancel_waits_for_the_call) {
    void *result;
    client = new_client();
    lease = hold(client, "job");
    pthread_t thread = start_thread(wait_then_notice_cancel, NULL);
    meet("claims job 2");
    CHECK(pthread_cancel(thread) == 0);
    usleep(100000);
    dlock_lease_free(lease);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

CASE(cycle_while_connections_break) {
    client = new_client();
    for (int turn = 0; turn < 10; turn++) {
        lease = hold(client, "job");
        meet("hang up");
        OK(dlock_release(lease));
        dlock_lease_free(lease);
    }
}

static void work_in_child(const outcome *parents) {
    outcome loss = {0}, granted = {0}, cancelled = {0};
    FAILS(dlock_lease_check(lease), DLOCK_LOCK_LOST, "parent");
    OK(dlock_lease_on_lost(lease, note_lost, &loss));
    CHECK(await(&loss) && dlock_release(lease) == DLOCK_LOCK_LOST);
    dlock_lease_free(lease);
    CHECK(!is_free(client, "job") && is_free(client, "other") && is_free(new_client(), "other"));
    OK(dlock_acquire_async(client, "child", NULL, note_acquired, &granted));
    OK(await(&granted));
    OK(dlock_acquire_async(client, "job", cancellable(cancel), note_acquired, &cancelled));
    dlock_cancel_trigger(cancel);
    CHECK(await(&cancelled) == DLOCK_CANCELLED && peek(&parents->calls) == 0);
}

CASE(a_child_connects_afresh_and_the_parent_still_holds) {
    outcome parents = {0};
    client = new_client();
    lease = hold(client, "job");
    cancel = dlock_cancel_new();
    OK(dlock_lease_on_lost(lease, note_lost, &parents));
    OK(dlock_acquire_async(client, "job", cancellable(cancel), note_acquired, &parents));
    for (int turn = 0; turn < 20; turn++) {
        pid_t child = fork();
        if (child == 0) {
            if (turn % 2) work_in_child(&parents);
            exit(0);
        }
        join_child(child);
        CHECK(!is_free(client, "job") && is_free(client, "child"));
    }
    CHECK(dlock_lease_valid(lease) && peek(&parents.calls) == 0);
    OK(dlock_release(lease));
    OK(await(&parents));
}

static void *sleep_on(void *unused) {
    sleep(60);
    return unused;
}

static int entered;

static void sleep_in_callback(void *data, dlock_status status, const char *message) {
    (void)status, (void)message;
    bump(&entered);
    sleep_on(data);
}

CASE(exit_holding) {
    client = new_client();
    lease = hold(client, "job");
}

CASE(exit_with_callbacks_pending) {
    static outcome never, ready;
    case_exit_holding();
    OK(dlock_lease_on_lost(lease, note_lost, &never));
    OK(dlock_acquire_async(client, "job", NULL, note_acquired, &never));
    OK(dlock_ready_async(client, NULL, note_done, &ready));
    OK(await(&ready));
}

CASE(exit_with_a_thread) {
    case_exit_holding();
    start_thread(sleep_on, NULL);
}

CASE(exit_with_a_running_callback) {
    case_exit_holding();
    OK(dlock_ready_async(client, NULL, sleep_in_callback, NULL));
    UNTIL(peek(&entered));
}

CASE(exit_by_pthread_exit) {
    case_exit_with_callbacks_pending();
    OK(dlock_close(client));
    pthread_exit(NULL);
}

CASE(exit_when_told) {
    case_exit_holding();
    meet("holding");
}

static ssize_t write_slowly(void *unused, const char *bytes, size_t size) {
    (void)unused, (void)bytes;
    usleep(100000);
    CHECK(dlock_lease_valid(lease) && write(STDOUT_FILENO, "flushed\n", 8) == 8);
    return (ssize_t)size;
}

CASE(exit_with_buffered_output) {
    case_exit_holding();
    FILE *file = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    CHECK(file && fputs("written under the lock", file) >= 0);
}

static void *read_on(void *unused) {
    flockfile(stdin);
    bump(&entered);
    return sleep_on(unused);
}

CASE(exit_with_a_thread_inside_stdio) {
    case_exit_holding();
    start_thread(read_on, NULL);
    UNTIL(peek(&entered));
}

CASE(exit_inside_stdio) {
    case_exit_holding();
    flockfile(stdin);
}

static bool works_at_exit;

static void work_under_the_lock(void) {
    if (!works_at_exit) return;
    dlock_lease *none;
    dlock_client *rival = new_client();
    OK(dlock_lease_check(lease));
    FAILS(dlock_try_acquire(rival, "job", NULL, &none), DLOCK_TIMEOUT, "busy");
    CHECK(is_free(client, "other") && puts("worked") >= 0);
    dlock_client_free(rival);
}

__attribute__((destructor)) static void destructor(void) {
    work_under_the_lock();
}

CASE(exit_handlers_use_the_lock) {
    works_at_exit = true;
    CHECK(atexit(work_under_the_lock) == 0);
    case_exit_holding();
}

CASE(leak_leases) {
    client = new_client();
    for (int turn = 0; turn < 10; turn++)
        OK(dlock_release(hold(client, "job")));
}

static long resident_kib(void) {
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(strchr(text, ' '), NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

enum { CHAINS = 32, CYCLES = 1000000 };

typedef struct {
    char name[16];
    int left;
} chain;

static int finished;
static dlock_acquire_options *options;

static void cycle_on(void *data, dlock_status status, dlock_lease *granted, const char *message) {
    static outcome never;
    chain *self = data;
    CHECK(status == DLOCK_OK && *message == '\0');
    if (granted) OK(dlock_lease_on_lost(granted, note_lost, &never));
    dlock_lease_free(granted);
    if (self->left-- > 0)
        OK(dlock_acquire_async(client, self->name, options, cycle_on, self));
    else
        bump(&finished);
}

static void *cycle(void *data) {
    for (chain *self = data; self->left > 0; self->left--) {
        dlock_lease *granted;
        OK(dlock_acquire(client, self->name, options, &granted));
        OK(dlock_release(granted));
        dlock_lease_free(granted);
    }
    bump(&finished);
    return NULL;
}

// Half of the chains are threads that block, and half are callbacks.
static void run_chains(int cycles) {
    static chain chains[CHAINS];
    int goal = peek(&finished) + CHAINS;
    for (int n = 0; n < CHAINS; n++) {
        chains[n].left = cycles / CHAINS;
        (void)snprintf(chains[n].name, sizeof chains[n].name, "job:%d", n);
        if (n % 2)
            pthread_detach(start_thread(cycle, &chains[n]));
        else
            cycle_on(&chains[n], DLOCK_OK, NULL, "");
    }
    UNTIL(peek(&finished) == goal);
}

CASE(a_million_cycles) {
    client = new_client();
    options = cancellable(dlock_cancel_new());
    for (int tenth = 0; tenth < 10; tenth++) {
        run_chains(CYCLES / 10);
        printf("%ld\n", resident_kib());
    }
}
