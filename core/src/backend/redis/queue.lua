-- Names with several claims. Each has a head and a doubly linked list of claims in the records
-- hash, holders first, so a hand-over costs the same however many wait. Records are read when
-- needed and written together by `commit`.

-- `hold_off` is the time left of one, if it is positive. `arrived` is when the records were first
-- used on this node, whose clock may be ahead of the one that wrote them by `skew`, or by a claim's ttl.
local records, now, token, asker_id, hold_off, in_cluster, arrived, skew = ...

local SOLO, QUEUE, CLAIM = 1, 2, 3
local HEAD_LAYOUT, CLAIM_LAYOUT = ">Bdi4I4ddI4ssss", ">Bddddss"
local EXCLUSIVE, SHARED = 0, -1
local LEFT, GONE, QUEUED, HELD, FOREIGN, LIMIT, HELD_OFF = 0, -1, 1, 2, 3, 4, 5
local REVOKED = 4
local NEVER = 2 ^ 53
local call, pack, unpack_record = redis.call, struct.pack, struct.unpack

local queues, changed, grants = {}, {}, {}

-- Out of memory, Redis lets a script go on only if it has already written. Queues must move.
call("HDEL", records, "\0")

-- A call passes only so many claims besides its own, or a crowd would block the server. A queue
-- that it leaves unfinished grants late, and never wrongly. Each queue has one step at each `task`
-- in any case, so that no crowd holds up another name.
local steps = 64
local function may_step(queue, task)
  local is_first = not queue[task]
  steps, queue[task] = steps - 1, true
  return steps >= 0 or is_first
end

-- The grant rule; backend/grant.rs has the other copy. A positive mode is a permit's limit.
local function admits(held, ahead, mode)
  return ahead == 0 or (mode ~= EXCLUSIVE and mode == held and (mode < 0 or ahead < mode))
end

local function new_claim(queue, id, terms, expiry)
  local mode, ttl, flags = unpack_record(">i4I4B", terms)
  return {
    queue = queue,
    id = id,
    field = queue.key .. "\0" .. id,
    terms = terms,
    mode = mode,
    ttl = ttl,
    waits = flags % 2 == 1,
    as_hash = flags % 4 >= 2,
    revoked = flags >= REVOKED,
    expiry = expiry and math.max(expiry, math.min(expiry + math.max(skew, ttl), arrived + ttl)) or now + ttl,
    joined = now,
    token = 0,
    prev = "",
    next = "",
  }
end

-- The claim of a record that batch.lua wrote, and its token.
local function lone_claim(queue, record)
  local expiry, granted, id, rest = unpack_record(">dds", record, 2)
  return new_claim(queue, id, record:sub(rest), expiry), granted
end

local function find(queue, id)
  local claim = queue.claims[id]
  if claim == nil and id ~= "" then
    claim = false
    local record = call("HGET", records, queue.key .. "\0" .. id)
    if record then
      local _, epoch, expiry, granted, joined, prev, next, rest = unpack_record(CLAIM_LAYOUT, record)
      -- Another epoch marks the remains of a queue whose head was lost.
      if epoch == queue.epoch then
        claim = new_claim(queue, id, record:sub(rest), expiry)
        claim.token, claim.joined, claim.prev, claim.next = granted, joined, prev, next
      end
    end
    queue.claims[id] = claim
  end
  return claim
end

local function append(queue, claim)
  local last = find(queue, queue.last)
  if last then
    last.next, claim.prev = claim.id, last.id
    changed[last.field] = last
  else
    queue.first = claim.id
  end
  if queue.front == "" then
    queue.front = claim.id
  end
  queue.last, queue.shortest = claim.id, math.min(queue.shortest, claim.ttl)
  queue.claims[claim.id], changed[claim.field] = claim, claim
end

local function unlink(queue, claim)
  local prev, next = find(queue, claim.prev), find(queue, claim.next)
  if prev then
    prev.next, changed[prev.field] = claim.next, prev
  else
    queue.first = claim.next
  end
  if next then
    next.prev, changed[next.field] = claim.prev, next
  else
    queue.last = claim.prev
  end
  if queue.front == claim.id then
    queue.front = claim.next
  end
  if queue.cursor == claim.id then
    queue.cursor = claim.next
  end
  if claim.token > 0 then
    queue.holders = queue.holders - 1
  end
  queue.claims[claim.id], changed[claim.field] = false, false
end

-- A value that ends in "#" is the field of a hash, as Redisson has it.
local function is_hash(queue)
  return queue.value:sub(-1) == "#"
end

-- Whether the lock key is still the one that this queue set. MGET takes keys of any type.
local function owns_key(queue)
  if queue.owns == nil and is_hash(queue) then
    queue.owns = redis.pcall("HGET", queue.key, queue.value) == "1"
  elseif queue.owns == nil then
    queue.owns = queue.value ~= "" and call("MGET", queue.key)[1] == queue.value
  end
  return queue.owns
end

local function extend_key(queue, expiry)
  if in_cluster then
    -- A key that has moved keeps its time left, whatever the two clocks say.
    queue.key_expiry = now + call("PTTL", queue.key)
  end
  if expiry > queue.key_expiry then
    call("PEXPIRE", queue.key, expiry - now)
    queue.key_expiry = expiry
  end
end

-- The "+" tells batch.lua that the holder may not simply delete the key.
local function take_key(queue, claim)
  local value, ttl = claim.id .. (claim.as_hash and "#" or "+"), math.max(claim.expiry - now, 1)
  if claim.as_hash then
    if not owns_key(queue) and call("TYPE", queue.key).ok ~= "none" then
      return false
    end
    call("DEL", queue.key)
    call("HSET", queue.key, "mode", "write", value, 1)
    call("PEXPIRE", queue.key, ttl)
  elseif owns_key(queue) then
    call("SET", queue.key, value, "PX", ttl)
  elseif not call("SET", queue.key, value, "NX", "PX", ttl) then
    return false
  end
  queue.owns, queue.value, queue.key_expiry = true, value, claim.expiry
  return true
end

local function make_holder(queue, claim, granted)
  queue.soonest = queue.holders == 0 and claim.expiry or math.min(queue.soonest, claim.expiry)
  queue.mode, queue.holders, queue.front = claim.mode, queue.holders + 1, claim.next
  claim.token, changed[claim.field] = granted, claim
end

-- A walk that is cut short goes on from `cursor`. No holder before that expires before `least`.
local function drop_dead_holders(queue, least, cursor)
  local claim = find(queue, cursor or "")
  if not claim then
    claim, least = find(queue, queue.first), NEVER
  end
  while claim and claim.token > 0 do
    if not may_step(queue, "walking") then
      queue.least, queue.cursor = least, claim.id
      return
    elseif claim.expiry <= now then
      unlink(queue, claim)
    else
      least, queue.alive = math.min(least, claim.expiry), claim.id
    end
    claim = find(queue, claim.next)
  end
  queue.soonest = least
end

local function open(key, record)
  local queue = queues[key]
  if queue then
    return queue
  end
  queue = {
    key = key,
    claims = {},
    epoch = 0,
    mode = EXCLUSIVE,
    holders = 0,
    soonest = NEVER,
    key_expiry = 0,
    shortest = 2 ^ 31,
    value = "",
    first = "",
    front = "",
    last = "",
  }
  queues[key] = queue
  record = record or call("HGET", records, key)
  local rest, least, cursor
  if record and record:byte() == QUEUE then
    queue.epoch, queue.mode, queue.holders, queue.soonest, queue.key_expiry, queue.shortest,
      queue.value, queue.first, queue.front, queue.last, rest = select(2, unpack_record(HEAD_LAYOUT, record))
    if rest <= #record then
      least, cursor = unpack_record(">ds", record, rest)
    end
  else
    token = token + 1
    queue.epoch = token
  end
  if record and record:byte() == SOLO then
    local claim, granted = lone_claim(queue, record)
    claim.joined, queue.value = math.floor(granted / 1000), claim.id
    append(queue, claim)
    make_holder(queue, claim, granted)
    if owns_key(queue) then
      take_key(queue, claim)
    end
  end
  if queue.holders > 0 and queue.soonest <= now then
    drop_dead_holders(queue, least, cursor)
  end
  return queue
end

-- Grants waiters in order, up to the first that must go on waiting. `asker` reads its own reply.
local function settle(queue, asker)
  local claim = find(queue, queue.front)
  while claim do
    local is_dead = claim.expiry <= now
    if not is_dead and (hold_off > 0 or not admits(queue.mode, queue.holders, claim.mode)) then
      return
    elseif claim.id ~= asker and not may_step(queue, "settling") then
      queue.unsettled = true
      return
    elseif is_dead then
      unlink(queue, claim)
    else
      if queue.holders == 0 then
        if not take_key(queue, claim) then
          return
        end
      elseif owns_key(queue) then
        extend_key(queue, claim.expiry)
      else
        -- The holders have lost the key, but are still working until they are told.
        return
      end
      token = token + 1
      make_holder(queue, claim, token)
      if claim.id ~= asker then
        grants[#grants + 1] = claim
      end
    end
    claim = find(queue, queue.front)
  end
end

local function find_live(queue, id)
  local claim = find(queue, id)
  if claim and claim.expiry <= now then
    unlink(queue, claim)
    return false
  end
  return claim
end

-- Whether all that keeps `claim` out may be dead claims that this call has not reached.
local function is_unsure(queue, claim)
  local is_barred = find(queue, queue.alive or "") and not admits(queue.mode, 1, claim.mode)
  return not is_barred and (queue.unsettled or queue.holders > 0 and queue.soonest <= now)
end

local function blocker(queue)
  if hold_off > 0 then
    return { HELD_OFF, hold_off }
  elseif queue.holders > 0 then
    return { HELD, find(queue, queue.first).terms }
  end
  -- The key can outlast its holders, and is then about to be deleted.
  local kind = owns_key(queue) and "none" or redis.pcall("TYPE", queue.key).ok
  return kind ~= "none" and { FOREIGN, kind or "string" }
end

-- A waiter is told when to ask again: when a holder may lapse, or a claim ahead of it may have.
-- Behind a foreign holder, whose release is silent, the first waiter polls and the rest stand by.
local function standing(queue, claim)
  if claim.token > 0 then
    return claim.token
  elseif hold_off > 0 then
    return { QUEUED, hold_off, 0 }
  elseif queue.holders > 0 then
    return { QUEUED, math.min(math.max(queue.soonest - now, 0), queue.shortest), 0 }
  end
  return { QUEUED, 250, queue.front == claim.id and 1 or 0 }
end

local function refresh(queue, claim)
  if claim.revoked or claim.token > 0 and not owns_key(queue) then
    -- The record stays, and keeps rivals out, until the holder has heard this and left.
    return GONE
  end
  claim.expiry, changed[claim.field] = now + claim.ttl, claim
  if claim.token > 0 then
    extend_key(queue, claim.expiry)
    if queue.holders == 1 then
      queue.soonest = claim.expiry
    end
  end
  settle(queue, claim.id)
  return standing(queue, claim)
end

-- In a hold-off, only a reclaim shows that a grant has reached its client in time.
local function confirm(queue, claim)
  return claim.token > 0 and hold_off > 0 and GONE or refresh(queue, claim)
end

local function share(queue, claim)
  if claim and claim.token > 0 and claim.mode == EXCLUSIVE then
    claim.terms, changed[claim.field] = pack(">i4", SHARED) .. claim.terms:sub(5), claim
    claim.mode, queue.mode = SHARED, SHARED
  end
end

-- Puts back a lease that the server may have lost, in place of the stale ones that it conflicts with.
local function reclaim(queue, id, granted, terms)
  local known = find_live(queue, id)
  if known and known.revoked then
    return GONE
  elseif known and known.token == granted and (hold_off <= 0 or owns_key(queue)) then
    -- If the server has lost its downgrade, a reader's reclaim would take it for stale.
    share(queue, unpack_record(">i4", terms) == SHARED and known)
    return refresh(queue, known)
  elseif hold_off <= 0 then
    return GONE
  end
  local claim, stale = new_claim(queue, id, terms), { known or nil }
  -- All holders have one mode, so readers need not walk past each other.
  local holder = (claim.mode == EXCLUSIVE or claim.mode ~= queue.mode) and find(queue, queue.first)
  while holder and holder.token > 0 do
    if holder ~= known then
      if holder.token > granted then
        return GONE
      end
      stale[#stale + 1] = holder
    end
    holder = find(queue, holder.next)
  end
  if owns_key(queue) then
    extend_key(queue, claim.expiry)
  elseif not take_key(queue, claim) then
    return GONE
  end
  for _, each in ipairs(stale) do
    unlink(queue, each)
  end
  local first, front = find(queue, queue.first), queue.front
  if first then
    first.prev, claim.next, changed[first.field] = id, first.id, first
  else
    queue.last = id
  end
  make_holder(queue, claim, granted)
  queue.first, queue.front, queue.cursor, queue.claims[id] = id, front, nil, claim
  token = math.max(token, granted)
  return granted
end

-- A revoked holder is refused its renewals, and keeps its place until it leaves or lapses.
local function revoke(queue, granted, at_once)
  local claim = find(queue, queue.first)
  while claim and claim.token > 0 and claim.token ~= granted do
    claim = find(queue, claim.next)
  end
  local found = claim and claim.token == granted and claim.expiry > now
  -- In a hold-off, its holder would reclaim a lease that had gone.
  if found and at_once and hold_off <= 0 then
    unlink(queue, claim)
  elseif found and not claim.revoked then
    claim.terms = claim.terms:sub(1, 8) .. pack("B", claim.terms:byte(9) + REVOKED) .. claim.terms:sub(10)
    claim.revoked, changed[claim.field] = true, claim
  end
  settle(queue)
  return found and LEFT or GONE
end

local api = {}

-- A reclaim comes as a join whose terms start with "R" and its token, and a downgrade as "D".
-- A revocation is "V", or "N" to take effect now, and the token.
-- After GONE, the client joins again as a new claim.
function api.join(key, id, terms)
  local queue = open(key)
  if terms:sub(1, 1) == "R" then
    return reclaim(queue, id, (unpack_record(">d", terms, 2)), terms:sub(10))
  elseif terms == "D" then
    share(queue, find_live(queue, id))
    settle(queue)
    return LEFT
  elseif terms:find("^[VN]") then
    return revoke(queue, unpack_record(">d", terms, 2), terms:sub(1, 1) == "N")
  end
  local claim = find_live(queue, id)
  if claim then
    return confirm(queue, claim)
  end
  settle(queue, id)
  claim = new_claim(queue, id, terms)
  if claim.mode > 0 and queue.holders > 0 and queue.mode > 0 and queue.mode ~= claim.mode then
    return is_unsure(queue, claim) and GONE or { LIMIT, queue.mode }
  end
  append(queue, claim)
  settle(queue, id)
  if claim.token == 0 and not claim.waits then
    unlink(queue, claim)
    return is_unsure(queue, claim) and GONE or blocker(queue) or { FOREIGN, "string" }
  end
  return standing(queue, claim)
end

function api.renew(key, id)
  local queue = open(key)
  local claim = find_live(queue, id)
  if claim then
    return confirm(queue, claim)
  end
  settle(queue, id)
  return GONE
end

function api.leave(key, id)
  local queue = open(key)
  local claim = find_live(queue, id)
  local protected = claim and (claim.token == 0 or owns_key(queue))
  if claim then
    unlink(queue, claim)
  end
  settle(queue, id)
  if not protected then
    -- Nobody can have been granted a lock that the server has only just lost.
    return hold_off > 0 and LEFT or GONE
  end
  return claim.token == 0 and blocker(queue) or LEFT
end

-- Visits a few records, for names that nobody asks about any more. It touches no lock key: those
-- are not among the script's keys, and expire by themselves. Returns where and when to go on.
function api.sweep(cursor)
  local page = call("HSCAN", records, cursor, "COUNT", 100)
  local entries, dead = page[2], 0
  for i = 1, #entries, 2 do
    local field, record = entries[i], entries[i + 1]
    local kind, key, id = field ~= "" and record:byte(), field:match("^([^%z]*)%z?(.*)$")
    if kind == SOLO and not queues[key] and unpack_record(">d", record, 2) < now then
      if lone_claim({ key = key }, record).expiry < now then
        dead, changed[field] = dead + 1, false
      end
    elseif kind == QUEUE and not queues[key] then
      open(key, record).swept = true
    elseif kind == CLAIM and unpack_record(">d", record, 10) <= now then
      local head = not queues[key] and call("HGET", records, key)
      if head and head:byte() == QUEUE then
        open(key, head).swept = true
      end
      if not (queues[key] and find_live(queues[key], id)) then
        dead, changed[field] = dead + 1, false
      end
    end
  end
  local littered = page[1] ~= "0" and dead * 8 >= #entries
  return page[1], littered and now or now + 1000
end

local function call_in_parts(command, arguments)
  for first = 1, #arguments, 1000 do
    call(command, records, unpack(arguments, first, math.min(first + 999, #arguments)))
  end
end

-- Writes everything back, then announces the grants. The asking client's follow its replies, as
-- does the key of each queue that is still unsettled, in a list of its own.
function api.commit(replies, pack_meta)
  local writes, deletes = { "", pack_meta(token) }, {}
  local function store(field, record)
    if record then
      writes[#writes + 1] = field
      writes[#writes + 1] = record
    else
      deletes[#deletes + 1] = field
    end
  end
  for key, q in pairs(queues) do
    if q.holders == 0 and not q.swept then
      if owns_key(q) then
        call("DEL", key)
        if is_hash(q) then
          local name = key:find("{", 1, true) and key or "{" .. key .. "}"
          redis.pcall("PUBLISH", "redisson_lock__channel:" .. name, 0)
          -- 1 wakes every waiter that is asleep, and 0 one that is about to be.
          redis.pcall("PUBLISH", "redisson_rwlock:" .. name, 1)
          redis.pcall("PUBLISH", "redisson_rwlock:" .. name, 0)
        end
      end
      q.value, q.key_expiry = "", 0
    end
    if q.unsettled then
      replies[#replies + 1] = { key }
    end
    local walk = q.cursor and q.soonest <= now and pack(">ds", q.least, q.cursor) or ""
    store(key, (q.first ~= "" or q.key_expiry >= now) and pack(HEAD_LAYOUT, QUEUE,
      q.epoch, q.mode, q.holders, q.soonest, q.key_expiry, q.shortest, q.value, q.first, q.front, q.last) .. walk)
  end
  for field, c in pairs(changed) do
    store(field, c and pack(CLAIM_LAYOUT, CLAIM, c.queue.epoch, c.expiry, c.token, c.joined, c.prev, c.next) .. c.terms)
  end
  call_in_parts("HDEL", deletes)
  call_in_parts("HSET", writes)

  local publish, channels = in_cluster and "SPUBLISH" or "PUBLISH", nil
  for _, claim in ipairs(grants) do
    local client, grant = claim.id:sub(7, 26), pack(">dsc0", claim.token, claim.id, claim.queue.key)
    if client == asker_id:sub(7, 26) then
      replies[#replies + 1] = grant
    else
      if not channels then
        local prefix, tag = records:match("^(.*dlock:)records:?(.*)$")
        channels = prefix .. "grants:" .. (in_cluster and tag or "")
        -- Redis writes first to the client that it last gave output. This puts the asker behind.
        redis.pcall(publish, channels .. asker_id:sub(7, 26), "")
      end
      redis.pcall(publish, channels .. client, grant)
    end
  end
end

return api
