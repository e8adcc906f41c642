-- Acknowledges the pings that an episode handled, and leaves its result on the lease.
-- The worker frees the lease in the commit that weighs the result, so no episode can slip in between.
-- ARGV: agent, lease token, result, the control field for the worker, then the pings' ids.

local lease = PREFIX .. 'lease:' .. ARGV[1]
if #ARGV > 4 then redis.call('XDEL', PREFIX .. 'wake:' .. ARGV[1], unpack(ARGV, 5)) end
local held = redis.call('HMGET', lease, 'token', 'until', 'ended')
if held[1] == ARGV[2] and tonumber(held[2]) > now and not held[3] then
  redis.call('HSET', lease, 'ended', now, 'result', ARGV[3])
  tell_worker(ARGV[4])
end
return 1
