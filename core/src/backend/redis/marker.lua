-- Reads, or replaces, the marker that tells one incarnation of a server from the next. It is a
-- script so that a proxy sends INFO to the server that has the keys.
--
-- KEYS: the marker, the records hash.
-- ARGV: to read, whether to try INFO. To replace: the marker as it was read, and the new one.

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

local info = {}
for _, section in ipairs(ARGV[1] == "1" and { "server", "replication", "memory" } or {}) do
  local text = redis.pcall("INFO", section)
  info[#info + 1] = type(text) == "string" and text or ""
end
local meta = redis.call("HGET", KEYS[2], "") or ""
return { marker, redis.call("TIME"), table.concat(info), #meta > 8 and struct.unpack(">d", meta, 2) or 0 }
