-- Extends a lease, even one that has run out, unless a later episode has claimed it.

local token, length = ARGV[2], ARGV[3]
local agent = holder_of(ARGV[1], token)
if not agent then return 'lost' end
local lease = PREFIX .. 'lease:' .. agent

local held_until, started = unpack(redis.call('HMGET', lease, 'until', 'started'))
redis.call('HSET', lease, 'until', now + length)
if tonumber(held_until) <= now then look_at_once(agent) end -- the worker may have counted a failure
if killed_at(agent) >= tonumber(started) then return 'killed' end
return 'held'
