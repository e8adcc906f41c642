-- Trades the agent's ticket for its one lease. That ends the hopes of an episode that was given up.

local agent, token, length, host = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local lease = PREFIX .. 'lease:' .. agent

local holder, its_attempt, started = unpack(redis.call('HMGET', lease, 'token', 'attempt', 'started'))
if holder == token then return { tonumber(its_attempt), tonumber(started) } end -- the first reply was lost

local attempt = redis.call('HGET', PREFIX .. 'tickets', agent)
if not attempt then return false end
redis.call('HDEL', PREFIX .. 'tickets', agent) -- used or not, its job is gone
redis.call('ZADD', PREFIX .. 'wake-by', 'NX', now + SOONEST_LOOK, agent) -- the worker may have parked it

-- Since the worker granted the ticket, the agent may have been paused, or its pings withdrawn.
local waking_id, is_sure = oldest_waking_id(agent)
if is_leased(agent) or paused_until(agent) > now or (is_sure and not waking_id) then return false end

-- A worker and a host that have not reloaded yet still use a renamed agent's old name, but its lease has moved on.
if redis.call('HEXISTS', META, 'alias:' .. agent) == 1 then return false end

redis.call('DEL', lease)
redis.call('HSET', lease, 'token', token, 'until', now + length, 'started', now, 'attempt', attempt, 'host', host)
redis.pcall('SADD', PREFIX .. 'heard', agent)
return { tonumber(attempt), now }
