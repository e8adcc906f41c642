-- Adds to an episode's log, and deletes the oldest logs that are past their lifetime or the swarm's room for logs.
-- The named arguments are followed by a stream's name, a text and a size for each piece.

local episode, place, lifetime, room = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local shelf = ARGV[5] -- each has that room to itself
local log, index, sizes = PREFIX .. 'log:' .. episode, PREFIX .. shelf .. 'logs', PREFIX .. 'log-sizes'
local TOTAL = '*' .. shelf

local added = 0
for i = 6, #ARGV, 3 do
  place = place + 1
  local id = redis.pcall('XADD', log, string.format('%d-0', place), ARGV[i], ARGV[i + 1])
  if type(id) == 'string' then added = added + ARGV[i + 2] end -- otherwise an earlier try has added it
end
redis.call('PEXPIRE', log, lifetime)
redis.call('ZADD', index, now, episode)
redis.call('HINCRBY', sizes, episode, added)
local total = redis.call('HINCRBY', sizes, TOTAL, added)

for _ = 1, 1000 do
  local oldest, written_at = unpack(redis.call('ZRANGE', index, 0, 0, 'WITHSCORES'))
  if oldest == episode or (total <= room and now - written_at < lifetime) then break end
  total = redis.call('HINCRBY', sizes, TOTAL, 0 - (redis.call('HGET', sizes, oldest) or 0))
  redis.call('HDEL', sizes, oldest)
  redis.call('ZREM', index, oldest)
  redis.call('DEL', PREFIX .. 'log:' .. oldest)
end
return 1
