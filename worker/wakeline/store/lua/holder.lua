-- What renew.lua and finish.lua share.

-- Returns the agent whose lease has this token, if any has. It may have been renamed since the claim.
local function holder_of(agent, token)
  if redis.call('HGET', PREFIX .. 'lease:' .. agent, 'token') == token then return agent end
  local renamed_to = redis.call('GET', PREFIX .. 'lease-moved:' .. token)
  return renamed_to and redis.call('HGET', PREFIX .. 'lease:' .. renamed_to, 'token') == token and renamed_to
end

local function look_at_once(agent)
  redis.pcall('ZADD', PREFIX .. 'wake-by', 'LT', now, agent) -- the instruction may have to wait behind a backlog
  tell_worker(cjson.encode({ look = agent }))
end
