-- Runs one batch of operations. docs/redis.md describes the keys and records.
--
-- KEYS: the records hash, then one lock key for each operation: leaves, joins, renewals.
-- ARGV: the number of leaves; one byte for each join, numbering its terms; the ttl in ms;
--       one claim id for each operation; the distinct terms.
-- The number of leaves may be followed by the end of a hold-off, a token that the counter must
-- reach, and words: "q" to pass every name to queue.lua, and on a cluster "cNODE,SKEW", which are a
-- number for this node, or 0, and the ms by which the nodes' clocks may differ.
--
-- This file serves a name that has one claim, with a handful of commands for the whole batch.
-- Any other name is passed to queue.lua, which the client supplies as `load_queues`.

local FORMAT, SOLO, LEFT = 1, 1, 0
local call, pack = redis.call, struct.pack
local records, ttl = KEYS[1], ARGV[3]
local leaves, joins, count = tonumber(ARGV[1]), #ARGV[2], #KEYS - 1
local replies, queued = {}, {}
local held_until, floor, quick, node, skew = 0, 0, true, nil, nil
if not leaves then
  leaves, held_until, floor = ARGV[1]:match("(%d+) (%d+) (%d+)")
  leaves, held_until, floor = tonumber(leaves), tonumber(held_until), tonumber(floor)
  node, skew = ARGV[1]:match("c(%d+),(%d+)")
  quick = not ARGV[1]:find("q")
end

-- A lock key whose value is the claim's bare id has no other claim on it.
if leaves > 0 then
  local values, freed, n = call("MGET", unpack(KEYS, 2, leaves + 1)), {}, 0
  for op = 1, leaves do
    replies[op] = LEFT
    if values[op] == ARGV[op + 3] then
      n = n + 1
      freed[n] = KEYS[op + 1]
    else
      queued[#queued + 1] = op
    end
  end
  if n > 0 then
    call("DEL", unpack(freed))
    call("HDEL", records, unpack(freed))
  end
  if n == count then
    return replies
  end
end

local time = call("TIME")
local micros = time[1] * 1000000 + time[2]
local now = (micros - micros % 1000) / 1000
local expiry = now + ttl

local found = call("HMGET", records, "", unpack(KEYS, leaves + 2))
local token, sweep_at, cursor, home, arrived = 0, 0, "0", 0, 0
if found[1] then
  if found[1]:byte() ~= FORMAT then
    return redis.error_reply("DLOCKFORMAT " .. found[1]:byte())
  end
  token, sweep_at, cursor, home, arrived = struct.unpack(">ddsdd", found[1], 2)
end
if node and node ~= "0" and tonumber(node) ~= home then
  home, arrived = tonumber(node), now
end
-- A set-up leaves the counter as it finds it, since a fallen one is a sign of lost data.
if token < micros and count > 0 then
  token = micros - 1
end
if token < floor then
  token = floor
end

local writes, n = { "", "" }, 2
for op = leaves + 1, leaves + joins do
  local key, id = KEYS[op + 1], ARGV[op + 3]
  if quick and not found[op - leaves + 1] and call("SET", key, id, "NX", "PX", ttl) then
    token = token + 1
    replies[op] = token
    writes[n + 1] = key
    writes[n + 2] = pack(">Bddsc0", SOLO, expiry, token, id, ARGV[count + 3 + ARGV[2]:byte(op - leaves)])
    n = n + 2
  else
    replies[op] = LEFT
    queued[#queued + 1] = op
  end
end

local renewed = leaves + joins
if count > renewed then
  local values, head = call("MGET", unpack(KEYS, renewed + 2)), pack(">Bd", SOLO, expiry)
  for op = renewed + 1, count do
    local key, record = KEYS[op + 1], found[op - leaves + 1]
    replies[op] = LEFT
    if quick and values[op - renewed] == ARGV[op + 3] and record and record:byte() == SOLO then
      call("PEXPIRE", key, ttl)
      replies[op] = struct.unpack(">d", record, 10)
      writes[n + 1], writes[n + 2] = key, head .. record:sub(10)
      n = n + 2
    else
      queued[#queued + 1] = op
    end
  end
end

if n > 2 then
  writes[2] = pack(">Bddsdd", FORMAT, token, sweep_at, cursor, home, arrived)
  call("HSET", records, unpack(writes))
end

-- An empty batch is a connection's set-up. A sweep far ahead means that the clock has stepped back.
local sweep = count == 0 or now >= sweep_at or now < sweep_at - 1000
if #queued == 0 and not sweep then
  return replies
end

local queues = load_queues(records, now, token, ARGV[4], held_until - now, node, arrived, skew or 0)
for _, op in ipairs(queued) do
  local key, id = KEYS[op + 1], ARGV[op + 3]
  if op <= leaves then
    replies[op] = queues.leave(key, id)
  elseif op <= renewed then
    replies[op] = queues.join(key, id, ARGV[count + 3 + ARGV[2]:byte(op - leaves)])
  else
    replies[op] = queues.renew(key, id)
  end
end
-- A set-up does not know its node yet, and so cannot judge records that have moved.
if sweep and (count > 0 or not node) then
  cursor, sweep_at = queues.sweep(cursor)
end
queues.commit(replies, function(last_token)
  return pack(">Bddsdd", FORMAT, last_token, sweep_at, cursor, home, arrived)
end)
return replies
