-- Reads, or replaces, the marker that tells one incarnation of a server from the next. It is a
-- script so that a proxy sends INFO to the server that has the keys.
--
-- KEYS: the marker, the records hash.
-- ARGV: to read, letters: "i" to try INFO, and "c" to see whether a cluster's node has been frozen.
--       To replace: the marker as it was read, and the new one.

local marker = redis.call("GET", KEYS[1]) or ""
if #ARGV == 2 then
  if marker ~= ARGV[1] then
    return 0
  end
  -- Out of memory, Redis lets a script go on only if it has already written.
  redis.call("HDEL", KEYS[2], "\0")
  redis.call("SET", KEYS[1], ARGV[2])
  return 1
end

-- A node pings another every second. One that has heard from none for far longer was not running,
-- and serves its slots as if nothing had happened, though other primaries may have replaced it.
local function has_been_frozen(now)
  local nodes, heard, voters = redis.pcall("CLUSTER", "NODES"), 0, 0
  for line in (type(nodes) == "string" and nodes or ""):gmatch("[^\n]+") do
    local flags, pong, slots = line:match("^%S+ %S+ (%S+) %S+ %S+ (%S+) %S+ %S+(.*)")
    if not flags:find("myself") then
      heard, voters = math.max(heard, tonumber(pong)), voters + (slots:find("%d") and 1 or 0)
    end
  end
  return voters > 0 and heard < (now - 5) * 1000
end

local time = redis.call("TIME")
local info = { ARGV[1]:find("c") and has_been_frozen(time[1]) and "dlock_frozen:1\r\n" or "" }
for _, section in ipairs(ARGV[1]:find("i") and { "server", "replication", "memory" } or {}) do
  local text = redis.pcall("INFO", section)
  info[#info + 1] = type(text) == "string" and text or ""
end
local meta = redis.call("HGET", KEYS[2], "") or ""
return { marker, time, table.concat(info), #meta > 8 and struct.unpack(">d", meta, 2) or 0 }
