-- Extends a lease that is still the caller's. A lease that has run out stays lost.

local agent, token, length = ARGV[1], ARGV[2], ARGV[3]
local lease = PREFIX .. 'lease:' .. agent

local holder, held_until, started = unpack(redis.call('HMGET', lease, 'token', 'until', 'started'))
if holder ~= token or tonumber(held_until) <= now then return 'lost' end
redis.call('HSET', lease, 'until', now + length)
if killed_at(agent) >= tonumber(started) then return 'killed' end
return 'held'
