-- Trades the agent's ticket for its one lease. Without a ticket or a waking ping, nothing starts.
-- ARGV: agent, lease token, lease length, host.

local agent, lease = ARGV[1], PREFIX .. 'lease:' .. ARGV[1]
local attempt = redis.call('HGET', PREFIX .. 'tickets', agent)
if not attempt then return false end
redis.call('HDEL', PREFIX .. 'tickets', agent) -- used or not, its job is gone
if redis.call('EXISTS', lease) == 1 or pause_field('', agent) > now or not oldest_waking_id(agent) then return false end
redis.call('HSET', lease, 'token', ARGV[2], 'until', now + ARGV[3], 'started', now, 'attempt', attempt, 'host', ARGV[4])
redis.pcall('SADD', PREFIX .. 'heard', agent)
return { tonumber(attempt), now }
