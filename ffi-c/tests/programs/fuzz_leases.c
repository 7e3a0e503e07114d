// Random ways to get a lease, and to use one. The lock "sole" is only ever held exclusively.

#include "fuzz.h"

static bool is_sole(const char *name) {
    return name && strcmp(name, "sole") == 0;
}

// A setter refuses a bad duration, or leaves that to the call.
static void set_ms(call *it, dlock_status (*set)(dlock_acquire_options *, int64_t),
                   dlock_acquire_options *options, int64_t least) {
    call own = {0};
    int64_t ms = some_ms(&own);
    dlock_status status = set(options, own.is_bad ? ms : ms + least);
    CHECK(status == DLOCK_OK || (own.is_bad && status == DLOCK_INVALID_ARGUMENT));
    if (status != DLOCK_OK) OK(set(options, least));
    // Some calls do not use the option.
    if (own.is_bad) it->may |= MAY(DLOCK_INVALID_ARGUMENT);
}

static dlock_acquire_options *some_options(call *it, bool may_share, bool may_wait) {
    dlock_acquire_options *options = cancellable(it->cancel->handle);
    if (!may_wait) set_ms(it, dlock_acquire_options_set_timeout_ms, options, 0);
    if (one_in(3)) set_ms(it, dlock_acquire_options_set_max_hold_ms, options, 1);
    if (one_in(4)) OK(dlock_acquire_options_set_label(options, one_in(2) ? "label\n" : NULL));
    if (may_share && one_in(2)) {
        OK(one_in(2) ? dlock_acquire_options_set_shared(options, true)
                     : dlock_acquire_options_set_limit(options, 2 + below(2)));
        // Limits may differ, and not every call takes a mode.
        it->may |= MAY(DLOCK_INVALID_ARGUMENT);
    }
    if (one_in(3)) {
        object *lease = borrow(LEASE);
        OK(dlock_acquire_options_set_owner(options, dlock_lease_owner(lease->handle)));
        give_back(lease);
        // It may be an upgrade.
        it->may |= MAY(DLOCK_INVALID_ARGUMENT);
    }
    return options;
}

static void on_acquired(void *data, dlock_status status, dlock_lease *lease, const char *message) {
    CHECK((status == DLOCK_OK) == (lease != NULL));
    seed_thread(~((call *)data)->seed);
    if (lease) share(LEASE, lease);
    on_done(data, status, message);
}

static void acquire_async(call *it, const char *const *names, size_t count,
                          const dlock_acquire_options *options) {
    const dlock_client *client = it->client->handle;
    const char *name = names[0];
    dlock_acquire_callback done = or_null(it, it) ? on_acquired : NULL;
    call *data = detach(it);
    dlock_status status;
    if (count != 1) {
        status = dlock_lock_all_async(client, names, count, options, done, data);
    } else if (one_in(4)) {
        status = dlock_once_async(client, name, below(3), options, done, data);
    } else if (one_in(3)) {
        status = dlock_election_campaign_async(client, name, "me", options, done, data);
    } else {
        status = dlock_acquire_async(client, name, options, done, data);
    }
    started(it, data, status);
}

static dlock_status acquire(call *it, const char *const *names, size_t count,
                            const dlock_acquire_options *options, dlock_lease **out) {
    const dlock_client *client = it->client->handle;
    if (count != 1)
        return (one_in(2) ? dlock_lock_all : dlock_try_lock_all)(client, names, count, options,
                                                                 out);
    if (one_in(5)) return dlock_once(client, names[0], some_ms(it), options, out);
    if (one_in(4))
        return dlock_election_campaign(client, names[0], or_null(it, "me"), options, out);
    return (one_in(2) ? dlock_acquire : dlock_try_acquire)(client, names[0], options, out);
}

void step_acquire(void) {
    call it = begin(MAY(DLOCK_TIMEOUT) | MAY(DLOCK_LOCK_LOST));
    const char *names[3] = {0};
    size_t count = one_in(4) ? below(4) : 1;
    bool may_share = true, is_async = one_in(3);
    for (size_t at = 0; at < count; at++) {
        names[at] = some_name(&it);
        may_share = may_share && !is_sole(names[at]);
    }
    if (count == 0) it.is_bad = true;
    // Only a call that blocks no thread may wait without end.
    dlock_acquire_options *options = some_options(&it, may_share, is_async && one_in(4));
    dlock_lease *lease = UNWRITTEN;
    if (is_async) {
        acquire_async(&it, names, count, options);
    } else if (YIELDS(&it, acquire(&it, names, count, options, or_null(&it, (void *)&lease)),
                      lease)) {
        CHECK(strcmp(dlock_lease_name(lease), names[0]) == 0);
        CHECK(dlock_lease_token(lease) > 0 && dlock_lease_token(lease) < 1ULL << 53);
        for (size_t at = 0; at < count; at++)
            CHECK(dlock_lease_token_of(lease, names[at]) > 0);
        share(LEASE, lease);
    }
    dlock_acquire_options_free(options);
    end(&it);
}

// It frees no other lease: two callbacks that did so could wait for each other.
static void on_lost(void *data, const char *message) {
    object *lease = data;
    CHECK(*message && !peek(&lease->is_freed) && !dlock_lease_valid(lease->handle));
    if (one_in(2)) step_cell();
    if (one_in(2)) OK(dlock_lease_on_lost(lease->handle, NULL, NULL));
    if (one_in(2))
        CHECK(MAY(dlock_release(lease->handle)) & (MAY(DLOCK_OK) | MAY(DLOCK_LOCK_LOST)));
    CHECK(!peek(&lease->is_freed));
}

static void check_validity(object *it) {
    const dlock_lease *lease = it->handle;
    bool is_over = peek(&it->ended) || !dlock_lease_valid(lease);
    dlock_status status = dlock_lease_check(lease);
    if (is_over) {
        CHECK(status == (lease ? DLOCK_LOCK_LOST : DLOCK_INVALID_ARGUMENT));
        CHECK(!dlock_lease_valid(lease) && dlock_lease_remaining_ms(lease) == 0);
    }
    object *other = borrow(LEASE);
    uint64_t ours = dlock_lease_token_of(lease, "sole");
    uint64_t theirs = dlock_lease_token_of(other->handle, "sole");
    // Both were granted before this, and neither can become valid again.
    if (ours && theirs && ours != theirs)
        CHECK(!dlock_lease_valid(ours < theirs ? lease : other->handle));
    give_back(other);
}

static void release(call *it, object *lease) {
    if (peek(&lease->ended)) it->may = 0;
    if (one_in(3)) {
        call *data = detach(it);
        started(it, data, dlock_release_async(lease->handle, on_done, data));
        return;
    }
    dlock_status status = (one_in(2) ? dlock_release : dlock_release_nowait)(lease->handle);
    JUDGE(it, status);
    CHECK(status != DLOCK_UNAVAILABLE);
    if (lease->handle) bump(&lease->ended);
}

void step_lease(void) {
    static object nobody;
    object *lease = borrow(LEASE);
    call it = {.client = &nobody, .cancel = &nobody, .is_bad = !lease->handle};
    it.may = MAY(DLOCK_LOCK_LOST);
    it.seed = below(1U << 31);
    switch (below(6)) {
    case 0:
        it.may = 0;
        JUDGE(&it, dlock_lease_on_lost(lease->handle, one_in(4) ? NULL : on_lost, lease));
        break;
    case 1:
        it.may |= MAY(DLOCK_INVALID_ARGUMENT) | MAY(DLOCK_CLOSED);
        if (!dlock_lease_token_of(lease->handle, "sole"))
            JUDGE(&it, dlock_lease_downgrade(lease->handle));
        break;
    case 2:
        discard(LEASE);
        break;
    default:
        release(&it, lease);
    }
    check_validity(lease);
    give_back(lease);
}
