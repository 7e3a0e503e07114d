-- Reads and swaps cells. docs/redis.md describes their hash.
--
-- KEYS: the hash.
-- ARGV: the command that publishes; then for each cell its name, its bucket, a letter, its channel,
--       the stamp that it must have, and the new bytes.
-- Letters: "r" reads, "t" reads with the time, "s" swaps, "d" deletes.
-- Replies: 0 for a read or a refusal, or 1; version, guard, write time; and after 0, age and bytes.

local FORMAT = 1
local call, cells, replies = redis.call, KEYS[1], {}
local micros, last

local function now()
  if not micros then
    local time = call("TIME")
    micros = time[1] * 1000000 + time[2]
  end
  return (micros - micros % 1000) / 1000
end

for at = 2, #ARGV, 6 do
  local name, bucket, letter, channel, stamp, data = unpack(ARGV, at, at + 5)
  bucket = "\0" .. bucket
  local meta, record, deleted = unpack(call("HMGET", cells, "", name, bucket))
  if meta and meta:byte() ~= FORMAT then
    return redis.error_reply("DLOCKFORMAT " .. meta:byte())
  end
  local version, guard, written = 0, 0, 0
  if record then
    version, written = struct.unpack(">dd", record)
  elseif deleted then
    guard = struct.unpack(">d", deleted)
  end

  if (letter == "s" or letter == "d") and stamp == struct.pack(">dd", version, guard) then
    written = now()
    last = math.max(micros, meta and struct.unpack(">d", meta, 2) + 1 or 0)
    meta = struct.pack(">Bd", FORMAT, last)
    if letter == "s" then
      call("HSET", cells, "", meta, name, struct.pack(">dd", last, written) .. data)
      replies[#replies + 1] = { 1, last, 0, written }
    else
      call("HDEL", cells, name)
      call("HSET", cells, "", meta, bucket, struct.pack(">d", last))
      replies[#replies + 1] = { 1, 0, last, written }
    end
    redis.pcall(ARGV[1], channel, name)
  else
    local age = letter == "t" and math.max(now() - written, 0) or 0
    replies[#replies + 1] = { 0, version, guard, written, age, record and record:sub(17) or "" }
  end
end
if not last then
  -- A primary that has been demoted refuses this, in place of giving stale answers.
  call("HDEL", cells, "\0")
end
return replies
