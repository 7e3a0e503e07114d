-- Reads a name's claims, or a page of names, and changes nothing. docs/redis.md has the records.
--
-- KEYS: the records hash; and to inspect, the lock key.
-- ARGV: to inspect, how many claims at most. To list: the HSCAN cursor and pattern.
--       Then batch.lua's word for a cluster's node, or nothing.
-- A claim's reply is its token or 0, its age, its time left and its terms. For a foreign key, the
-- first is its type.

local FORMAT, SOLO, QUEUE = 1, 1, 2
local call, records, key = redis.call, KEYS[1], KEYS[2]

-- A primary that has been demoted refuses this, in place of giving stale answers.
call("HDEL", records, "\0")
local meta, time = call("HGET", records, ""), call("TIME")
if meta and meta:byte() ~= FORMAT then
  return redis.error_reply("DLOCKFORMAT " .. meta:byte())
end
local now, replies = time[1] * 1000 + math.floor(time[2] / 1000), {}

local node, skew = ARGV[#ARGV]:match("c(%d+),(%d+)")
local home, arrived = select(4, struct.unpack(">ddsdd", meta or ("\0"):rep(34), 2))
if node and node ~= "0" and tonumber(node) ~= home then
  arrived = now
end

-- The records may have come from another node. queue.lua's `new_claim` has the same rule.
local function time_left(expiry, terms)
  local ttl = struct.unpack(">I4", terms, 5)
  return math.max(expiry, math.min(expiry + math.max(skew or 0, ttl), arrived + ttl)) - now
end

local function lone_claim(record)
  local expiry, token, id, rest = struct.unpack(">dds", record, 2)
  return time_left(expiry, record:sub(rest)), token, id, record:sub(rest)
end

if not key then
  local page = call("HSCAN", records, ARGV[1], "MATCH", ARGV[2], "COUNT", 500)
  for at = 1, #page[2], 2 do
    local field, record = page[2][at], page[2][at + 1]
    local kind = field ~= "" and record:byte()
    if kind == QUEUE or kind == SOLO and lone_claim(record) > 0 then
      replies[#replies + 1] = field
    end
  end
  return { page[1], replies }
end

local is_held = false
local function add(left, token, joined, terms)
  if left > 0 then
    replies[#replies + 1] = { token, math.max(now - joined, 0), left, terms }
    is_held = is_held or token > 0
  end
end

local record, value = call("HGET", records, key), nil
if record and record:byte() == SOLO then
  local left, token, id, terms = lone_claim(record)
  add(left, token, math.floor(token / 1000), terms)
  value = id
elseif record and record:byte() == QUEUE then
  local id
  value, id = select(7, struct.unpack(">di4I4ddI4ss", record, 2))
  -- The dead are passed over, but not without end.
  for _ = 1, ARGV[1] + 100 do
    record = id ~= "" and #replies < tonumber(ARGV[1]) and call("HGET", records, key .. "\0" .. id)
    if not record then
      break
    end
    local _, expiry, token, joined, _, next, rest = struct.unpack(">ddddss", record, 2)
    add(time_left(expiry, record:sub(rest)), token, joined, record:sub(rest))
    id = next
  end
end

local kind = not is_held and call("TYPE", key).ok or "none"
local is_ours = kind == "string" and call("GET", key) == value or kind == "hash" and value and call("HGET", key, value)
if kind ~= "none" and not is_ours then
  table.insert(replies, 1, { kind, 0, redis.pcall("PTTL", key), "" })
  replies[1][3] = tonumber(replies[1][3]) or -1
end
return replies
