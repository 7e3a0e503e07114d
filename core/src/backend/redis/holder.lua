-- Reads who holds each name, and changes nothing. docs/redis.md describes the records.
--
-- KEYS: the records hash. ARGV: lock keys.
-- Replies: the first holder's token and terms, or nothing.

local FORMAT, SOLO, QUEUE = 1, 1, 2
local records, replies, time = KEYS[1], {}, redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

for at, key in ipairs(ARGV) do
  local meta, record = unpack(redis.call("HMGET", records, "", key))
  if meta and meta:byte() ~= FORMAT then
    return redis.error_reply("DLOCKFORMAT " .. meta:byte())
  end
  local expiry, token, rest, _ = 0, 0, 1, nil
  if record and record:byte() == SOLO then
    expiry, token, _, rest = struct.unpack(">dds", record, 2)
  elseif record and record:byte() == QUEUE then
    local first = select(8, struct.unpack(">di4I4ddI4ss", record, 2))
    record = redis.call("HGET", records, key .. "\0" .. first)
    if record then
      _, expiry, token, _, _, _, rest = struct.unpack(">ddddss", record, 2)
    end
  end
  replies[at] = token > 0 and expiry > now and { token, record:sub(rest) } or {}
end
-- A primary that has been demoted refuses this, in place of giving stale answers.
redis.call("HDEL", records, "\0")
return replies
