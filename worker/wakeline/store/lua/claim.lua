-- Trades the agent's ticket for its one lease.

local agent, token, length, host = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local lease = PREFIX .. 'lease:' .. agent

local attempt = redis.call('HGET', PREFIX .. 'tickets', agent)
if not attempt then return false end
redis.call('HDEL', PREFIX .. 'tickets', agent) -- used or not, its job is gone

-- Since the worker granted the ticket, the agent may have been paused, or its pings withdrawn.
if redis.call('EXISTS', lease) == 1 or paused_until(agent) > now or not oldest_waking_id(agent) then return false end

redis.call('HSET', lease, 'token', token, 'until', now + length, 'started', now, 'attempt', attempt, 'host', host)
redis.pcall('SADD', PREFIX .. 'heard', agent)
return { tonumber(attempt), now }
