// Random calls on cells, latches and elections, and an operator's.

#include "fuzz.h"

// Each value is one byte, repeated as often as it says, so that a torn one shows.
static void check_entry(const dlock_entry *entry) {
    const char *value = dlock_entry_value(entry);
    size_t size = dlock_entry_size(entry);
    CHECK(!entry == !value && !entry == !dlock_entry_version(entry));
    CHECK(!entry == !dlock_entry_written_ms(entry) && (!value || value[size] == '\0'));
    for (size_t at = 0; value && at < size; at++)
        CHECK((size_t)value[at] == size);
}

static size_t some_value(char value[8]) {
    size_t size = below(8);
    memset(value, (int)size, size);
    return size;
}

static bool on_update(void *data, const dlock_entry *seen, dlock_update *update) {
    call *it = data;
    char value[8];
    check_entry(seen);
    if (one_in(4)) step_latch();
    REFUSED(dlock_update_set(update, NULL, 1), "NULL");
    OK(dlock_update_set(update, value, some_value(value)));
    if (!one_in(4)) return true;
    it->may |= MAY(DLOCK_CANCELLED);
    return false;
}

static void write_cell(call *it, const char *name, uint64_t seen) {
    const dlock_client *client = it->client->handle;
    dlock_write_options *options = dlock_write_options_new();
    OK(dlock_write_options_set_cancel(options, it->cancel->handle));
    if (one_in(2)) {
        OK(one_in(2) ? dlock_write_options_set_if_version(options, seen)
                     : dlock_write_options_set_token(options, 1 + below(9)));
        it->may |= MAY(DLOCK_CONFLICT);
    }
    char value[8];
    size_t size = some_value(value);
    uint64_t version = 0, *out = one_in(4) ? NULL : &version;
    bool is_written = false;
    if (one_in(4)) {
        JUDGE(it, dlock_cell_delete(client, name, options));
    } else if (one_in(3)) {
        is_written =
            JUDGE(it, dlock_cell_update(client, name, on_update, it, it->cancel->handle, out));
    } else {
        is_written =
            JUDGE(it, dlock_cell_set(client, name, size ? value : NULL, size, options, out));
    }
    CHECK(is_written && out ? version > seen : version == 0);
    dlock_write_options_free(options);
}

void step_cell(void) {
    call it = begin(0);
    const dlock_client *client = it.client->handle;
    const dlock_cancel *cancel = it.cancel->handle;
    const char *name = some_name(&it);
    dlock_entry *entry = UNWRITTEN;
    uint64_t seen = 0;
    if (YIELDS(&it, dlock_cell_get(client, name, cancel, &entry), entry)) {
        check_entry(entry);
        seen = dlock_entry_version(entry);
        dlock_entry_free(entry);
    }
    if (one_in(4)) {
        it.may = MAY(DLOCK_TIMEOUT);
        entry = UNWRITTEN;
        if (YIELDS(&it, dlock_cell_changed(client, name, seen, some_ms(&it), cancel, &entry),
                   entry)) {
            CHECK(!entry ? seen != 0 : dlock_entry_version(entry) > seen);
            dlock_entry_free(entry);
        }
    } else {
        write_cell(&it, name, seen);
    }
    end(&it);
}

void step_latch(void) {
    call it = begin(0);
    const dlock_client *client = it.client->handle;
    const dlock_cancel *cancel = it.cancel->handle;
    const char *name = some_name(&it), *key = one_in(2) ? "key" : NULL;
    int64_t count = or_null(&it, &it) ? 3 : -1;
    uint64_t left = 0;
    switch (below(5)) {
    case 0:
        JUDGE(&it, dlock_latch_delete(client, name, count, cancel));
        break;
    case 1:
        it.may = MAY(DLOCK_TIMEOUT);
        JUDGE(&it, dlock_latch_wait(client, name, count, some_ms(&it), cancel));
        break;
    case 2:
        JUDGE(&it, dlock_latch_remaining(client, name, count, cancel, or_null(&it, &left)));
        CHECK(left <= 3);
        break;
    default:
        JUDGE(&it, dlock_latch_count_down(client, name, count, key, cancel, key ? &left : NULL));
        CHECK(left < 3);
    }
    end(&it);
}

void step_election(void) {
    call it = begin(0);
    const dlock_client *client = it.client->handle;
    const dlock_cancel *cancel = it.cancel->handle;
    const char *name = some_name(&it);
    dlock_leader *leader = UNWRITTEN;
    if (YIELDS(&it, dlock_election_leader(client, name, cancel, &leader), leader)) {
        uint64_t token = dlock_leader_token(leader);
        CHECK(!leader == !token && !leader == !dlock_leader_value(leader));
        dlock_leader_free(leader);
        it.may = MAY(DLOCK_TIMEOUT);
        leader = UNWRITTEN;
        if (YIELDS(&it, dlock_election_changed(client, name, token, some_ms(&it), cancel, &leader),
                   leader)) {
            CHECK(dlock_leader_token(leader) != token);
            dlock_leader_free(leader);
        }
    }
    end(&it);
}

static void inspect_and_revoke(call *it) {
    const dlock_client *client = it->client->handle;
    const dlock_cancel *cancel = it->cancel->handle;
    const char *name = some_name(it);
    dlock_claims *claims = UNWRITTEN;
    if (!YIELDS(it, dlock_inspect(client, name, cancel, &claims), claims)) return;
    size_t size = dlock_claims_size(claims), at = below(size + 1);
    const dlock_claim *claim = dlock_claims_at(claims, at);
    uint64_t token = dlock_claim_token(claim);
    CHECK(!claim == (at == size) && !claim == !dlock_claim_host(claim) &&
          !dlock_claim_foreign(claim));
    CHECK(dlock_claim_pid(claim) == (claim ? getpid() : 0) &&
          dlock_claim_granted(claim) == (token > 0));
    CHECK(!dlock_claim_shared(claim) || !dlock_claim_limit(claim));
    // At once, the old holder may still believe that it holds.
    bool at_once = strcmp(name, "sole") != 0 && one_in(2), found;
    it->is_bad = !token;
    JUDGE(it, dlock_revoke(client, name, token, at_once, cancel, one_in(2) ? &found : NULL));
    dlock_claims_free(claims);
}

static void list(call *it) {
    static const char *const cursors[] = {
        "", ":", "0:", "0:x", "0:-1", "1:", "65535:7", "65536:", "0:99999999999999999999"};
    const char *cursor = one_in(2) ? cursors[below(COUNT(cursors))] : NULL;
    const char *prefix = or_null(it, one_in(2) ? "" : "{");
    if (cursor) it->may = MAY(DLOCK_INVALID_ARGUMENT);
    dlock_page *page = UNWRITTEN;
    dlock_status status = dlock_list(it->client->handle, prefix, cursor, it->cancel->handle, &page);
    // A cursor that is made up is the caller's fault, and not the store's.
    CHECK(status != DLOCK_UNAVAILABLE || !strstr(dlock_last_error(), "cursor"));
    if (!YIELDS(it, status, page)) return;
    size_t size = dlock_page_size(page);
    for (size_t at = 0; prefix && at < size; at++)
        CHECK(strncmp(dlock_page_at(page, at), prefix, strlen(prefix)) == 0);
    CHECK(!dlock_page_at(page, size) && !dlock_page_at(page, SIZE_MAX));
    dlock_page_free(page);
}

static void measure(const call *it) {
    dlock_metrics *metrics = NULL;
    dlock_status status = dlock_client_metrics(it->client->handle, &metrics);
    CHECK(status == (it->is_bad ? DLOCK_INVALID_ARGUMENT : DLOCK_OK));
    const dlock_histogram *times = (one_in(2) ? dlock_metrics_wait : dlock_metrics_hold)(metrics);
    size_t size = dlock_histogram_size(times);
    CHECK(dlock_histogram_count_at(times, size - 1) == dlock_histogram_count(times));
    CHECK(!dlock_histogram_count_at(times, size) && dlock_histogram_sum_seconds(times) >= 0);
    CHECK(!it->was_closed || !dlock_metrics_grants(metrics));
    dlock_metrics_free(metrics);
}

void step_operator(void) {
    call it = begin(0);
    measure(&it);
    (one_in(2) ? inspect_and_revoke : list)(&it);
    end(&it);
}
