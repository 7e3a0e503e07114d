// Completion, loss and log callbacks, and cancel handles.

#include "support.h"

static dlock_client *client;
static int entered, may_leave, left;

static void pause_here(void) {
    bump(&entered);
    UNTIL(peek(&may_leave));
}

static void block_then_call(void *data, const char *message) {
    (void)message;
    pause_here();
    dlock_lease_free(hold(client, "inner"));
    dlock_lease_free(data);
    bump(&left);
}

static void block_in_completion(void *data, dlock_status status, const char *message) {
    OK(status);
    block_then_call(data, message);
}

static void block_in_log(void *data, dlock_log_level level, const char *message) {
    (void)data, (void)level, (void)message;
    pause_here();
}

CASE(blocked_callbacks_hold_up_nothing) {
    dlock_client_options *options = dlock_client_options_new();
    OK(dlock_client_options_set_ms(options, "ttl", 2000));
    OK(dlock_connect(NULL, options, &client));
    dlock_lease *steady = hold(client, "steady"), *stuck = hold_for(client, "stuck", 1);
    OK(dlock_set_log_callback(block_in_log, NULL));
    OK(dlock_lease_on_lost(stuck, block_then_call, stuck));
    OK(dlock_ready_async(client, NULL, block_in_completion, NULL));
    UNTIL(peek(&entered) == 3);

    outcome loss = {0};
    dlock_lease *later = hold_for(client, "later", 2500);
    OK(dlock_lease_on_lost(later, note_lost, &loss));
    CHECK(await(&loss) && strstr(loss.message, "max_hold") && dlock_lease_valid(steady));
    CHECK(peek(&entered) == 3);
    bump(&may_leave);
    UNTIL(peek(&left) == 2);
    dlock_lease_free(later);
    dlock_lease_free(steady);
    dlock_client_options_free(options);
    dlock_client_free(client);
}

static void linger(void *data, const char *message) {
    (void)message;
    bump(&entered);
    usleep(300000);
    CHECK(!dlock_lease_valid(data));
    bump(&left);
}

CASE(free_waits_for_a_running_loss_callback) {
    client = new_client();
    dlock_lease *lease = hold_for(client, "job", 1);
    OK(dlock_lease_on_lost(lease, linger, lease));
    UNTIL(peek(&entered));
    dlock_lease_free(lease);
    CHECK(peek(&left) == 1);
    dlock_client_free(client);
}

static void remove_itself(void *lease, const char *message) {
    (void)message;
    OK(dlock_lease_on_lost(lease, NULL, NULL));
}

static void hand_over_then_remove(void *lease, const char *message) {
    OK(dlock_lease_on_lost(lease, remove_itself, lease));
    usleep(100000);
    remove_itself(lease, message);
    bump(&left);
}

CASE(loss_callbacks_of_one_lease_never_wait_for_each_other) {
    client = new_client();
    dlock_lease *lease = hold_for(client, "job", 1);
    OK(dlock_lease_on_lost(lease, hand_over_then_remove, lease));
    UNTIL(peek(&left));
    dlock_lease_free(lease);
    dlock_client_free(client);
}

CASE(no_loss_callback_starts_after_free) {
    client = new_client();
    for (useconds_t turn = 0; turn < 200; turn++) {
        // Valgrind sees any write to this after it is freed.
        outcome *loss = calloc(1, sizeof *loss);
        dlock_lease *lease = hold_for(client, "job", 1);
        OK(dlock_lease_on_lost(lease, note_lost, loss));
        usleep(turn * 15);
        dlock_lease_free(lease);
        CHECK(loss->calls <= 1);
        free(loss);
    }
    dlock_client_free(client);
}

CASE(only_the_last_loss_callback_runs_and_a_release_is_no_loss) {
    client = new_client();
    outcome never = {0}, last = {0}, late = {0};
    dlock_lease *leases[] = {hold(client, "a"), hold(client, "b"), hold(client, "c")};
    for (int n = 0; n < 3; n++)
        OK(dlock_lease_on_lost(leases[n], note_lost, &never));
    OK(dlock_release(leases[0]));
    OK(dlock_lease_on_lost(leases[1], NULL, NULL));
    OK(dlock_lease_on_lost(leases[2], note_lost, &last));
    OK(dlock_close(client));
    CHECK(await(&last));
    OK(dlock_lease_on_lost(leases[1], note_lost, &late));
    CHECK(await(&late) && peek(&last.calls) == 1 && peek(&never.calls) == 0);
    for (int n = 0; n < 3; n++)
        dlock_lease_free(leases[n]);
    dlock_client_free(client);
}

static void free_everything(void *data, dlock_status status, dlock_lease *lease, const char *text) {
    CHECK(status == DLOCK_OK && dlock_lease_valid(lease) && *text == '\0');
    dlock_client_free(client);
    OK(dlock_release_async(lease, note_done, data));
    dlock_lease_free(lease);
}

CASE(a_completion_may_free_the_arguments) {
    outcome released = {0};
    OK(dlock_client_new(NULL, NULL, &client));
    OK(dlock_acquire_async(client, "job", NULL, free_everything, &released));
    OK(await(&released));
}

static void note_log(void *data, dlock_log_level level, const char *message) {
    if (level != DLOCK_LOG_WARNING) return;
    CHECK(is_free(client, "inner"));
    OK(dlock_set_log_callback(NULL, NULL));
    note_lost(data, message);
}

CASE(a_log_callback_hears_warnings_and_may_remove_itself) {
    outcome warning = {0}, loss = {0};
    client = new_client();
    OK(dlock_set_log_callback(note_log, &warning));
    dlock_lease *first = hold_for(client, "first", 1);
    CHECK(await(&warning) && strstr(warning.message, "\"first\""));
    dlock_lease *second = hold_for(client, "second", 100);
    OK(dlock_lease_on_lost(second, note_lost, &loss));
    CHECK(await(&loss));
    usleep(100000);
    CHECK(peek(&warning.calls) == 1);
    dlock_lease_free(first);
    dlock_lease_free(second);
    dlock_client_free(client);
}

static void *wait_for_cancel(void *options) {
    dlock_lease *lease;
    FAILS(dlock_acquire(client, "job", options, &lease), DLOCK_CANCELLED, "cancelled");
    return NULL;
}

CASE(one_handle_cancels_its_own_calls_for_good) {
    client = new_client();
    dlock_lease *lease = hold(client, "job"), *none;
    dlock_cancel *cancel = dlock_cancel_new(), *other = dlock_cancel_new();
    dlock_acquire_options *options = cancellable(cancel), *spared = cancellable(other);
    outcome cancelled = {0}, granted = {0};
    dlock_cancel_free(other);
    pthread_t threads[] = {start_thread(wait_for_cancel, options),
                           start_thread(wait_for_cancel, options)};
    OK(dlock_acquire_async(client, "job", options, note_acquired, &cancelled));
    OK(dlock_acquire_async(client, "job", spared, note_acquired, &granted));
    meet("claims job 5");
    CHECK(!dlock_cancel_triggered(cancel));
    dlock_cancel_trigger(cancel);
    for (int n = 0; n < 2; n++)
        pthread_join(threads[n], NULL);
    CHECK(await(&cancelled) == DLOCK_CANCELLED && dlock_cancel_triggered(cancel));
    meet("claims job 2");

    CHECK(dlock_acquire(client, "free", options, &none) == DLOCK_CANCELLED);
    CHECK(dlock_acquire_async(client, "free", options, note_acquired, NULL) == DLOCK_CANCELLED);
    CHECK(dlock_ready(client, cancel) == DLOCK_CANCELLED);
    dlock_lease_free(lease);
    OK(await(&granted));
    dlock_lease_free(granted.lease);
    dlock_acquire_options_free(options);
    dlock_acquire_options_free(spared);
    dlock_cancel_free(cancel);
    dlock_client_free(client);
}
