-- Extends a lease that is still the caller's. A lease that has run out stays lost.
-- ARGV: agent, lease token, lease length.

local lease = PREFIX .. 'lease:' .. ARGV[1]
local held = redis.call('HMGET', lease, 'token', 'until', 'started')
if held[1] ~= ARGV[2] or tonumber(held[2]) <= now then return 'lost' end
redis.call('HSET', lease, 'until', now + ARGV[3])
return pause_field('kill ', ARGV[1]) >= tonumber(held[3]) and 'killed' or 'held'
