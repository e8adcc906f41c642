-- Acknowledges the pings that an episode handled, and leaves its result on the lease.
-- The worker frees the lease in the commit that books the result, so no episode can slip in between.
-- The ids of the pings follow the named arguments.

local agent, token, result, instruction = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local lease = PREFIX .. 'lease:' .. agent

-- Handled pings are handled, even if the lease has run out meanwhile.
if #ARGV > 4 then redis.call('XDEL', PREFIX .. 'wake:' .. agent, unpack(ARGV, 5)) end

local holder, held_until, ended = unpack(redis.call('HMGET', lease, 'token', 'until', 'ended'))
if holder == token and tonumber(held_until) > now and not ended then
  redis.call('HSET', lease, 'ended', now, 'result', result)
  redis.pcall('ZADD', PREFIX .. 'wake-by', 'LT', now, agent) -- the instruction may have to wait behind a backlog
  tell_worker(instruction)
end
return 1
