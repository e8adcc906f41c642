-- Acknowledges the pings that an episode handled, and leaves its result on the lease.
-- The worker frees the lease in the commit that books the result, so no episode can slip in between.
-- The ids of the pings follow the named arguments.

local token, result = ARGV[2], ARGV[3]
local holder = holder_of(ARGV[1], token)
local agent = holder or ARGV[1]
local lease = PREFIX .. 'lease:' .. agent

-- Handled pings are handled, even if a later episode has the lease by now.
if #ARGV > 3 then redis.call('XDEL', PREFIX .. 'wake:' .. agent, unpack(ARGV, 4)) end

if holder and redis.call('HEXISTS', lease, 'ended') == 0 then
  redis.call('HSET', lease, 'ended', now, 'result', result)
  look_at_once(agent)
end
return 1
